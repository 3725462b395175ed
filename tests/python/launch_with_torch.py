"""test_recipes.py runs this with a Python that has PyTorch."""

import banksim.triton
import torch
import triton
import triton_kernels as kernels

with banksim.triton.offline("h100") as run:
    device = triton.runtime.driver.active.get_active_torch_device()
    counts = torch.tensor([2, 0, 0, 0, 5], dtype=torch.int32, device=device)
    tiles = (torch.empty(256, 256, device="meta"), torch.zeros(256, 256, requires_grad=True), 256)
    kernels.repeat_transpose[(1,)](counts, tiles, 0)
    kernels.repeat_transpose[(1,)](triton.reinterpret(counts.view(torch.float32)[4:], triton.language.int32), tiles, 0)
    kernels.repeat_transpose[(1,)](counts.to("meta"), tiles, 0)

reports = [banksim.predict(launch) for launch in run.launches]
assert [(report.complete, report.total.wavefronts // 64) for report in reports] == [(True, 2), (True, 5), (False, 0)]
