TEST = """
import banksim, os, pytest

@pytest.mark.parametrize("name", ["a/b"])
def test_tile(banksim_baseline, name):
    tile = banksim.layout("__shared__ float t[32][32 + PAD]; load(t[lane][0]);")
    banksim_baseline(tile, define={"PAD": 0})
    banksim_baseline(banksim.predict(tile, define={"PAD": os.environ["PAD"]}))
"""


def test_a_kernel_may_get_better_but_not_worse(pytester, monkeypatch):
    pytester.makepyfile(test_tile=TEST)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(padding, *flags):
        monkeypatch.setenv("PAD", str(padding))
        return pytester.runpytest("-p", "banksim.pytest_plugin", *flags)

    run(2).stdout.fnmatch_lines(["*there is no baseline*--banksim-update*", "*1 failed*"])
    run(2, "--banksim-update").assert_outcomes(passed=1)
    stored = sorted(path.name for path in (pytester.path / "banksim-baselines/test_tile").iterdir())
    assert stored == ["test_tile[a%2Fb].2.json", "test_tile[a%2Fb].json"]
    run(1).assert_outcomes(passed=1)
    run(2).assert_outcomes(passed=1)
    run(4).stdout.fnmatch_lines(["*worse*", "*1 failed*"])
