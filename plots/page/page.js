// Draws what banksim computed. No bank, phase or cost is worked out here, and text is only ever set as text.
"use strict";

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
for (const site of report.sites) [site.kernel, site.time] = [report.kernels[site.kernel], report.times[site.kernel]];
const mostConflictsOfSite = Math.max(1, ...report.sites.map((site) => site.before.conflicts));
const state = { site: 0, request: 0, fixed: false };

const VIRIDIS = ["440154", "46327e", "365c8d", "277f8e", "1fa187", "4ac16d", "a0da39", "fde725"];
const HEAT = ["fee391", "fec44f", "fe9929", "ec7014", "cc4c02", "993404"];
const CLEAN = "#c6dcee";
const BANKS = 32;

// ---- Reading the data

// The inverse of runs_node().
function expand(runs) {
  const values = [];
  let value = 0;
  for (const run of runs.split(" ")) {
    const [step, repeats = 1] = run.split("*").map((digits) => parseInt(digits, 36));
    for (let i = 0; i < repeats; i++) values.push((value += step));
  }
  return values;
}

const stageOf = (thing) => (state.fixed && thing.after) || thing.before;
const hasLane = (mask, lane) => ((mask >>> lane) & 1) === 1;

function tileCells(stage) {
  if (!stage.cells) {
    const [addresses, banks, conflicts] = [stage.addresses, stage.banks, stage.conflicts].map(expand);
    stage.cells = addresses.map((address, i) => ({ address, bank: banks[i], conflicts: conflicts[i] / 100 }));
    stage.cellAt = new Map(addresses.map((address, i) => [address, i]));
    stage.mostConflicts = stage.cells.reduce((most, cell) => Math.max(most, cell.conflicts), 0);
  }
  return stage.cells;
}

// The first cell of an access, and the others that lie within its bytes.
function cellsOfAccess(tile, first, address, bytes) {
  const stage = stageOf(tile);
  const cells = new Set([first]);
  tileCells(stage);
  for (let offset = 1; offset < bytes; offset++) cells.add(stage.cellAt.get(address + offset) ?? first);
  return [...cells];
}

// A tile operation has no lanes. Its operand lights up as one access.
function chosenOperand(site, { count, operand, tile: number, cells }) {
  const tile = report.tiles[number];
  return { site, count, operand, tile, lanes: tile ? [{ tile, cells: expand(cells) }] : [] };
}

function chosenRequest() {
  const site = report.sites[state.site];
  const stored = site.requests[state.request];
  if (stored.operand) return chosenOperand(site, stored);
  const [figures, phases, addresses, banks, turns] = stageOf(stored).map(expand);
  const [wavefronts, conflicts, lanesPerPhase, colliding] = figures;
  const [tiles, cells] = [stored.tiles, stored.cells].map(expand);
  const lanes = addresses
    .map((address, lane) => {
      const tile = report.tiles[tiles[lane]];
      return {
        lane, address, tile,
        bank: banks[lane],
        turn: turns[lane] + 1,
        collides: hasLane(colliding, lane),
        cells: tile ? cellsOfAccess(tile, cells[lane], address, site.laneBytes) : [],
      };
    })
    .filter(({ lane }) => hasLane(stored.active, lane));
  const tile = (lanes.find((lane) => lane.tile && lane.collides) ?? lanes.find((lane) => lane.tile))?.tile;
  return { site, count: stored.count, wavefronts, conflicts, lanesPerPhase, phases, lanes, tile };
}

// ---- Words and elements

const numberFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const figure = (number) => numberFormat.format(number);
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const span = (noun, first, count) => (count === 1 ? `${noun} ${first}` : `${noun}s ${first} to ${first + count - 1}`);
const addressText = (address) => `address ${address} (0x${address.toString(16)})`;

function elementName(tile, cell) {
  if (tile.shape.length === 0) return `row ${Math.floor(cell / tile.columns)}, column ${cell % tile.columns}`;
  let indices = "";
  for (const extent of [...tile.shape].reverse()) {
    indices = `[${cell % extent}]${indices}`;
    cell = Math.floor(cell / extent);
  }
  return tile.name + indices;
}

function add(parent, tag, attributes = {}, text = "") {
  const child = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  parent.append(child);
  return child;
}

function colourOn(scale, fraction) {
  const position = fraction * (scale.length - 1);
  const low = Math.min(Math.floor(position), scale.length - 2);
  const channel = (stop, at) => parseInt(scale[stop].slice(at, at + 2), 16);
  const mixed = (at) => Math.round(channel(low, at) + (position - low) * (channel(low + 1, at) - channel(low, at)));
  return `rgb(${[0, 2, 4].map(mixed)})`;
}

// ---- The lists

function addCost(row, conflicts, exact) {
  const share = (100 * conflicts) / mostConflictsOfSite;
  add(row, "td", { class: "cost", style: `--share: ${share}%` }, (exact ? "" : "~") + figure(conflicts));
}

function drawSummary() {
  const { before, after } = report;
  const change = (key, noun) => (state.fixed ? `${figure(before[key])} → ` : "") + counted(stageOf(report)[key], noun);
  document.title = byId("subject").textContent = report.title;
  byId("summary").textContent =
    (report.complete ? "" : "Counted: ") +
    `${change("conflicts", "conflict")} in ${change("wavefronts", "wavefront")}, from ` +
    `${counted((state.fixed ? after : before).requests, "request")} at ${counted(report.siteCount, "site")}, on ${report.arch}`;
  byId("incomplete").hidden = report.complete;
  byId("omitted").hidden = report.siteCount === report.sites.length;
  byId("omitted").textContent = `The costliest ${figure(report.sites.length)} sites. --kernel and --at choose others.`;
}

function drawSites() {
  const body = byId("sites").tBodies[0];
  const wanted = byId("filter").value.toLowerCase();
  body.replaceChildren();
  report.sites.forEach((site, number) => {
    if (!`${site.kernel} ${site.at} ${site.name}`.toLowerCase().includes(wanted)) return;
    const { requests, wavefronts, conflicts, bulkBytes } = stageOf(site);
    const row = add(body, "tr", { "data-site": number, tabindex: 0, title: `${site.kernel}\n${site.at}` });
    const name = add(row, "td", {}, site.name);
    if (site.timeLost && !state.fixed) add(name, "small", {}, `loses about ${site.timeLost}`);
    if (report.kernelCount > 1) add(name, "small", {}, site.kernel);
    add(row, "td", {}, requests > 0 ? figure(requests) : "");
    if (requests > 0) add(row, "td", {}, `${figure(wavefronts / requests)} / ${figure((wavefronts - conflicts) / requests)}`);
    else add(row, "td", {}, bulkBytes ? `${figure(bulkBytes)} B` : "");
    addCost(row, conflicts, site.exact);
  });
}

function drawSourceLine(table, line, afterGap) {
  const sites = line.sites.map((number) => report.sites[number]);
  const sum = (key) => sites.reduce((total, site) => total + stageOf(site)[key], 0);
  const row = add(table, "tr", { class: afterGap ? "after-gap" : "", "data-line": line.number });
  if (sites.length > 0) {
    row.dataset.site = line.sites[0];
    row.dataset.sites = line.sites.join(" ");
    addCost(row, sum("conflicts"), sites.every((site) => site.exact));
    add(row, "td", {}, figure(sum("wavefronts")));
  } else {
    add(row, "td", { colspan: 2 });
  }
  add(row, "td", { class: "number" }, line.number);
  add(row, "td", { class: "text" }, line.text);
}

function drawSource() {
  const panel = byId("source");
  panel.replaceChildren();
  if (report.files.length === 0) add(panel, "p", { class: "faint" }, "The sites name no source lines.");
  for (const file of report.files) {
    const heading = add(panel, "h3", {}, file.name);
    if (!file.found) add(heading, "span", { class: "faint" }, " (not found)");
    const table = add(panel, "table");
    file.lines.forEach((line, i) => drawSourceLine(table, line, i > 0 && line.number > file.lines[i - 1].number + 1));
  }
}

function markChosenSite() {
  for (const row of document.querySelectorAll(".chosen")) row.classList.remove("chosen");
  for (const row of document.querySelectorAll(`#sites [data-site="${state.site}"], [data-sites~="${state.site}"]`)) {
    const scroller = row.closest(".scroller");
    const top = row.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
    row.classList.add("chosen");
    if (top < 24 || top + row.offsetHeight > scroller.clientHeight) scroller.scrollTop += top - scroller.clientHeight / 2;
  }
}

// ---- The request

function drawLanes(request) {
  const [size, left, top] = [13, 34, 32];
  const { site, phases, lanesPerPhase } = request;
  const [x, y] = [(bank) => left + bank * size, (lane) => top + lane * size];
  const svg = byId("lanes");
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${x(BANKS) + 74} ${y(site.lanes) + 2}`);
  add(svg, "text", { class: "axis", x: x(BANKS / 2), y: 7 }, "Bank");
  add(svg, "text", { class: "axis", transform: `translate(7 ${y(site.lanes / 2)}) rotate(-90)` }, "Lane");
  for (let bank = 0; bank < BANKS; bank++) {
    const users = request.lanes.filter((lane) => lane.bank <= bank && bank < lane.bank + site.laneBanks);
    const use = users.some((lane) => lane.collides) ? "collides" : users.length > 0 ? "used" : "";
    add(svg, "rect", { class: `bank ${use}`, "data-bank": bank, x: x(bank), y: y(-1) - 3, width: size - 1, height: size });
    add(svg, "text", { x: x(bank + 0.46), y: y(-0.5) - 3 }, bank);
  }
  for (let bank = 4; bank < BANKS; bank += 4) add(svg, "path", { class: "grid", d: `M${x(bank)} ${top}V${y(site.lanes)}` });
  for (let lane = 0; lane < site.lanes; lane++) add(svg, "text", { x: left - 9, y: y(lane + 0.5) }, lane);
  for (const { lane, bank, turn, collides } of request.lanes) {
    add(svg, "rect", {
      class: collides ? "lane collides" : "lane", "data-lane": lane, "data-bank": bank,
      x: x(bank) + 0.5, y: y(lane) + 0.5, width: size * site.laneBanks - 1, height: size - 1,
    });
    if (collides) add(svg, "text", { class: "turn", x: x(bank + site.laneBanks / 2), y: y(lane + 0.5) }, turn);
  }
  phases.forEach((wavefronts, phase) => {
    const middle = y((phase + 0.5) * lanesPerPhase);
    add(svg, "rect", { class: "frame", x: left, y: y(phase * lanesPerPhase), width: BANKS * size, height: lanesPerPhase * size });
    add(svg, "text", { class: "axis", x: x(BANKS) + 38, y: middle - 7 }, `Phase ${phase + 1}`);
    add(svg, "text", { x: x(BANKS) + 38, y: middle + 7 }, counted(wavefronts, "wavefront"));
  });
}

function tileGeometry(tile) {
  const [left, top] = [34, 18];
  const room = byId("tile-frame").offsetWidth - left - 20;
  const width = Math.min(Math.max(Math.floor((2 * room) / tile.columns) / 2, 2), 28);
  const height = Math.max(Math.min(Math.max(width, 12), Math.floor(520 / tile.rows)), tile.rows > 1024 ? 1 : 4);
  // Browsers refuse a canvas with a side much longer than this.
  const longest = 8000;
  return { left, top, width: Math.min(width, longest / tile.columns), height: Math.min(height, longest / tile.rows) };
}

// One scale serves before and after, so that the switch compares like with like.
function mostConflicts(tile) {
  const stages = [tile.before, tile.after ?? tile.before];
  stages.forEach(tileCells);
  return Math.max(...stages.map((stage) => stage.mostConflicts));
}

// The cells outside the request are faded.
function paintTile({ tile, lanes }, { left, top, width, height }) {
  const lit = new Set(lanes.flatMap((access) => (access.tile === tile ? access.cells : [])));
  const canvas = byId("tile").querySelector("canvas");
  const [byBank, most] = [byId("colouring").value === "bank", mostConflicts(tile)];
  const gap = Math.min(width, height) >= 8 ? 0.5 : 0;
  Object.assign(canvas, { width: 2 * width * tile.columns, height: 2 * height * tile.rows });
  canvas.style = `left: ${left}px; top: ${top}px; width: ${canvas.width / 2}px; height: ${canvas.height / 2}px`;
  const pen = canvas.getContext("2d");
  pen.scale(2, 2);
  Object.assign(pen, { font: `${0.62 * Math.min(width, height)}px sans-serif`, textAlign: "center", textBaseline: "middle" });
  tileCells(stageOf(tile)).forEach(({ address, bank, conflicts }, cell) => {
    if (address < 0) return;
    const [x, y] = [(cell % tile.columns) * width, Math.floor(cell / tile.columns) * height];
    if (byBank) pen.fillStyle = colourOn(VIRIDIS, bank / (BANKS - 1));
    else pen.fillStyle = conflicts > 0 ? colourOn(HEAT, conflicts / most) : conflicts === 0 ? CLEAN : "white";
    pen.globalAlpha = lit.has(cell) ? 1 : 0.55;
    pen.fillRect(x, y, width - gap, height - gap);
    if (byBank && Math.min(width, height) >= 11) {
      pen.fillStyle = bank < 18 && lit.has(cell) ? "white" : "black";
      pen.fillText(bank, x + width / 2, y + height / 2);
    }
  });
}

function drawTileLegend(tile) {
  const legend = byId("tile-legend");
  const addScale = (from, scale, to) => {
    legend.append(from);
    add(legend, "i", { class: "scale", style: `background: linear-gradient(to right, #${scale.join(", #")})` });
    legend.append(to);
  };
  if (byId("colouring").value === "bank") {
    addScale("bank 0", VIRIDIS, `${BANKS - 1}`);
  } else {
    if (mostConflicts(tile) > 0) addScale("0", HEAT, `${figure(mostConflicts(tile))} conflicts per element`);
    add(legend, "i", { class: "clean" }).after(" none");
    add(legend, "i").after(" not used");
    if (tile.sampled) legend.append(". Scaled up from a sample of the requests");
  }
  if (tile.shape.length < 2) legend.append(`. Folded into rows of ${figure(tile.columns * tile.cellBytes)} B`);
}

// Cells that follow one another in a row share a box.
function boxesOf(tile, cells) {
  const boxes = [];
  for (const cell of cells) {
    const last = boxes.at(-1);
    if (last && cell === last.cell + last.count && cell % tile.columns !== 0) last.count++;
    else boxes.push({ cell, count: 1 });
  }
  return boxes;
}

function outlineRequest(request, { left, top, width, height }) {
  const { tile } = request;
  const svg = byId("tile").querySelector("svg");
  const size = { width: left + width * tile.columns + 4, height: top + height * tile.rows + 4 };
  const every = (room, pitch) => 2 ** Math.max(Math.ceil(Math.log2(room / pitch)), 0);
  svg.replaceChildren();
  for (const side of ["width", "height"]) svg.style[side] = byId("tile").style[side] = `${size[side]}px`;
  for (let column = 0; column < tile.columns; column += every(32, width))
    add(svg, "text", { x: left + column * width, y: top - 6 }, column);
  for (let row = 0; row < tile.rows; row += every(20, height))
    add(svg, "text", { x: left - 5, y: top + (row + 0.5) * height + 4, "text-anchor": "end" }, row);
  for (const { lane, cells } of request.lanes.filter((access) => access.tile === tile))
    for (const { cell, count } of boxesOf(tile, cells))
      add(svg, "rect", {
        class: "lit", "data-lane": lane, "data-cell": cell, "data-count": count,
        x: left + (cell % tile.columns) * width, y: top + Math.floor(cell / tile.columns) * height,
        width: count * width, height,
      });
}

function drawTile(request) {
  const { tile } = request;
  byId("tile-name").textContent = tile?.declaration ?? (request.operand ? "No array is known there" : "The page has no room for this tile");
  byId("tile").hidden = !tile;
  byId("tile-legend").replaceChildren();
  byId("fix").hidden = !(state.fixed && tile?.after);
  byId("fix-title").textContent = `Fix: ${tile?.fixTitle}`;
  byId("fix-code").textContent = tile?.fixCode;
  byId("remainder").textContent = (state.fixed || !tile?.after ? tile?.remainder : "") ?? "";
  if (!tile) return;
  byId("detail").classList.toggle("wide-tile", tile.columns > 96 && tile.rows <= 32);
  paintTile(request, tileGeometry(tile));
  outlineRequest(request, tileGeometry(tile));
  drawTileLegend(tile);
}

function drawRequest() {
  const request = chosenRequest();
  const { site } = request;
  const which = `${request.operand ? "Operand" : "Request"} ${state.request + 1} of ${site.requests.length} ${site.partial ? "shown (there are more)" : "distinct"}`;
  const repeats = request.count > 0 ? `, made ${counted(request.count, "time")}` : "";
  byId("time").textContent = site.time;
  byId("site-name").textContent = `${site.name} in ${site.kernel}`;
  const what = request.operand
    ? `. ${request.operand}`
    : `: ${counted(request.wavefronts, "wavefront")}, ${counted(request.conflicts, "conflict")}`;
  const worst = request.operand ? "" : state.fixed ? "Worst request before the fix: " : "Worst request: ";
  byId("request-summary").textContent = `${which}${repeats}${what}. Basis: ${site.basis}.`;
  byId("cause").textContent = worst + site.cause;
  Object.assign(byId("step"), { max: site.requests.length - 1, value: state.request });
  byId("previous").disabled = state.request === 0;
  byId("next").disabled = state.request === site.requests.length - 1;
  byId("detail").classList.toggle("no-lanes", Boolean(request.operand));
  if (!request.operand) drawLanes(request);
  drawTile(request);
}

// ---- Pointing

function point(event, lanes, lines) {
  const tooltip = byId("tooltip");
  for (const shape of document.querySelectorAll(".lane, .lit"))
    shape.classList.toggle("pointed", lanes.includes(Number(shape.dataset.lane)));
  tooltip.hidden = lines.length === 0;
  tooltip.textContent = lines.join("\n");
  tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 18)}px`;
  tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
}

function pointAtLane(event) {
  const request = chosenRequest();
  const access = request.lanes.find(({ lane }) => lane === Number(event.target.dataset.lane));
  if (!access) return point(event, [], []);
  point(event, [access.lane], [
    `lane ${access.lane}${access.tile ? `: ${elementName(access.tile, access.cells[0])}` : ""}`,
    addressText(access.address),
    span("bank", access.bank, request.site.laneBanks),
    `wavefront ${access.turn} of its phase`,
  ]);
}

function pointAtCell(event) {
  const { tile, lanes } = chosenRequest();
  const box = event.target.getBoundingClientRect();
  const column = Math.floor(((event.clientX - box.left) / box.width) * tile.columns);
  const cell = Math.floor(((event.clientY - box.top) / box.height) * tile.rows) * tile.columns + column;
  const found = tileCells(stageOf(tile))[cell];
  if (!found || found.address < 0) return point(event, [], []);
  const users = lanes.filter((access) => access.lane >= 0 && access.tile === tile && access.cells.includes(cell)).map(({ lane }) => lane);
  point(event, users, [
    elementName(tile, cell),
    addressText(found.address),
    `bank ${found.bank}`,
    found.conflicts < 0 ? "not used" : counted(found.conflicts, "conflict"),
    ...(users.length > 0 ? [`${users.length === 1 ? "lane" : "lanes"} ${users.join(", ")}`] : []),
  ]);
}

// ---- Controls

function stepTo(request) {
  state.request = Math.max(Math.min(request, report.sites[state.site].requests.length - 1), 0);
  drawRequest();
}

function chooseSite(event) {
  const row = event.target.closest("[data-site]");
  if (!row) return;
  state.site = Number(row.dataset.site);
  markChosenSite();
  stepTo(0);
}

function drawAll() {
  state.fixed = byId("fix-switch").checked;
  drawSummary();
  drawSites();
  drawSource();
  if (report.sites.length === 0) return;
  markChosenSite();
  drawRequest();
}

function listen() {
  byId("fix-switch").onchange = byId("filter").oninput = drawAll;
  byId("colouring").onchange = window.onresize = drawRequest;
  document.querySelector("main").onclick = chooseSite;
  byId("previous").onclick = () => stepTo(state.request - 1);
  byId("next").onclick = () => stepTo(state.request + 1);
  byId("step").oninput = (event) => stepTo(Number(event.target.value));
  for (const [picture, onMove] of [[byId("lanes"), pointAtLane], [byId("tile").querySelector("canvas"), pointAtCell]]) {
    picture.onmousemove = onMove;
    picture.onmouseleave = (event) => point(event, [], []);
  }
  document.onkeydown = (event) => {
    if (event.target.matches("select, input:not([type=checkbox])")) return;
    if (event.key === "Enter") chooseSite(event);
    if (event.key === "ArrowLeft") stepTo(state.request - 1);
    if (event.key === "ArrowRight") stepTo(state.request + 1);
  };
}

byId("fix-switch").disabled = !report.hasFix;
byId("detail").hidden = report.sites.length === 0;
if (report.sites.length > 0) listen();
drawAll();
