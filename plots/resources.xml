<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/banksim/plots">
    <file>style.gp</file>
    <file>canvas.gp</file>
    <file>banks.gp</file>
    <file>request.gp</file>
    <file>lanes.gp</file>
    <file>tile.gp</file>
    <file>sweep.gp</file>
    <file>sweep_map.gp</file>
    <file>validation.gp</file>
    <file>timeline.gp</file>
    <file>times.gp</file>
    <file>page/page.html</file>
    <file>page/page.css</file>
    <file>page/page.js</file>
  </gresource>
</gresources>
