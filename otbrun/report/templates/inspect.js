const data = JSON.parse(document.getElementById("data").textContent);
const [frameCanvas, scrubber, playButton] = ["frame", "scrubber", "play"].map(id => document.getElementById(id));
const count = data.count;
const TRACKER = { name: "tracker", colour: "#ff3b30" };
const TRUTH = { name: "ground truth", colour: "#2fe36b" };
const OTHER_COLOURS = ["#35c4ff", "#ffd60a", "#ff7af5", "#ffffff"];
const boxTitles = [...new Set(data.pictures.flatMap(picture => Object.keys(picture.boxes)))];
const otherBoxes = boxTitles.map((name, place) => ({ name, colour: OTHER_COLOURS[place % OTHER_COLOURS.length] }));
const DRAGGED = "#ffd60a";
let current = 0;
let view = [0, 0, ...data.size]; // the part of the frame that the main picture shows, as x, y, w, h
let dragged = { index: null, boxes: [] }; // the user's boxes, and the frame that they are on
let shown = null; // the picture that is on the canvas, and its image

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function keyed(colour, ...children) {
  return element("span", {}, element("i", { className: "swatch", style: `background: ${colour}` }), ...children);
}

const rounded = value => (value === null ? "-" : String(Number(value.toPrecision(3))));

// The charts

function stretches(isIn) {
  const found = [];
  for (let index = 0; index < count; index++) {
    if (isIn(index) && isIn(index - 1)) found.at(-1).stop++;
    else if (isIn(index)) found.push({ start: index, stop: index + 1 });
  }
  return found;
}

const flagged = [
  { colour: "#bbb", spans: stretches(index => data.states[index]?.startsWith("occluded")) },
  { colour: "#444", spans: stretches(index => data.states[index] === "lost") },
];

function makeChart(chart) {
  const [low, high] = chart.limits;
  const y = value => (100 - (100 * (Math.min(Math.max(value, low), high) - low)) / (high - low || 1)).toFixed(1);
  const band = ({ start, stop }, top, height, fill) => shape("rect", { x: start - 0.5, y: top, width: stop - start, height, fill });
  const svg = shape("svg", { viewBox: `-0.5 -4 ${count} 114`, preserveAspectRatio: "none" });
  const plot = element("div", { className: "plot" }, svg);
  for (const loss of data.losses) svg.append(band(loss, -4, 108, loss.kind === "doubtful" ? "#fdf0c8" : "#fbdcd9"));
  for (const { colour, spans } of flagged) spans.forEach(span => svg.append(band(span, 104, 6, colour)));
  for (const [, level] of chart.thresholds) {
    svg.append(shape("path", { d: `M-0.5 ${y(level)}H${count}`, stroke: "#777", "stroke-dasharray": "4 3" }));
  }
  const heading = element("div", {}, element("b", {}, chart.title));
  const readouts = chart.lines.map(([name, values], place) => {
    const colour = data.colours[(place + 1) % data.colours.length];
    const steps = values.map((value, index) => (value === null ? "" : `${values[index - 1] == null ? "M" : "L"}${index} ${y(value)}`));
    const readout = element("output", {});
    svg.append(shape("path", { d: steps.join(""), stroke: colour, "stroke-width": 1.3 }));
    heading.append(keyed(colour, `${name} `, readout));
    return index => (readout.value = rounded(values[index]));
  });
  heading.append(...chart.thresholds.map(([name, level]) => element("span", { className: "aside" }, `┄ ${name} ${rounded(level)}`)));
  const cursor = svg.appendChild(shape("path", { stroke: "#000" }));
  plot.append(element("small", { style: "top: 1px" }, rounded(high)), element("small", { style: "bottom: 5px" }, rounded(low)));
  for (const type of ["pointerdown", "pointermove"]) {
    plot.addEventListener(type, event => {
      const { left, width } = plot.getBoundingClientRect();
      if (event.buttons) show(Math.floor((count * (event.clientX - left)) / width));
    });
  }
  document.getElementById("charts").append(element("div", { className: "chart" }, heading, plot));
  return index => {
    cursor.setAttribute("d", `M${index} -4V110`);
    readouts.forEach(update => update(index));
  };
}

const chartUpdates = data.charts.map(makeChart);

// The frame and the maps. A "region" is the part of the frame that a canvas shows, as x, y, w, h.

function drawBoxes(canvas, region, picture, withOthers) {
  const pen = canvas.getContext("2d");
  const [across, down] = [canvas.width / region[2], canvas.height / region[3]];
  const boxes = withOthers ? otherBoxes.map(({ name, colour }) => [picture.boxes[name], colour, 1.5]) : [];
  boxes.push([data.truth?.[picture.index], TRUTH.colour, 2.5], [data.boxes[picture.index], TRACKER.colour, 2.5]);
  if (dragged.index === picture.index) boxes.push(...dragged.boxes.map(box => [box, DRAGGED, 2.5]));
  for (const [box, colour, lineWidth] of boxes) {
    if (!box || box.includes(null)) continue;
    Object.assign(pen, { strokeStyle: colour, lineWidth });
    pen.setLineDash(colour === TRACKER.colour && data.states[picture.index] === "lost" ? [3, 6] : []);
    pen.strokeRect((box[0] - region[0]) * across, (box[1] - region[1]) * down, box[2] * across, box[3] * down);
  }
}

function drawRegion(canvas, region, image) {
  const [across, down] = [canvas.width / region[2], canvas.height / region[3]];
  canvas.getContext("2d").drawImage(image, -region[0] * across, -region[1] * down, data.size[0] * across, data.size[1] * down);
}

function coloured({ levels, width }) {
  const bytes = atob(levels);
  const canvas = element("canvas", { width, height: bytes.length / width });
  const pixels = Uint8ClampedArray.from([...bytes].flatMap(byte => [...data.palette[byte.charCodeAt(0)], 255]));
  canvas.getContext("2d").putImageData(new ImageData(pixels, width), 0, 0);
  return canvas;
}

function mapFigure(title, map, picture, image) {
  const colours = coloured(map);
  const shapeOfMap = map.box ? map.box[3] / map.box[2] : colours.height / colours.width;
  const canvas = element("canvas", { width: 420, height: 420 * Math.min(Math.max(shapeOfMap, 0.2), 2) });
  const pen = canvas.getContext("2d");
  if (map.box) drawRegion(canvas, map.box, image);
  pen.globalAlpha = map.box ? 0.55 : 1;
  pen.drawImage(colours, 0, 0, canvas.width, canvas.height);
  pen.globalAlpha = 1;
  if (map.box) drawBoxes(canvas, map.box, picture, false);
  const [low, high] = map.range.map(rounded);
  return element("figure", {}, canvas, element("figcaption", {}, `${title}: black is ${low}, and yellow ${high}`));
}

function drawFrame() {
  if (!shown) return;
  Object.assign(frameCanvas, { width: 960, height: (960 * data.size[1]) / data.size[0] });
  drawRegion(frameCanvas, view, shown.image);
  drawBoxes(frameCanvas, view, shown.picture, true);
}

async function drawPicture(picture) {
  const image = element("img", { src: picture.source });
  await image.decode();
  if (picture.index !== current) return; // the user moved to another frame while this one was decoding
  shown = { picture, image };
  drawFrame();
  const figures = Object.entries(picture.maps).map(([title, map]) => mapFigure(title, map, picture, image));
  document.getElementById("maps").replaceChildren(...figures);
  frameCanvas.dataset.number = data.first + picture.index;
}

// Moving between frames. If only some frames have a picture, the page stops only at those.

const stops = data.pictures.length ? data.pictures.map(picture => picture.index) : [...data.boxes.keys()];

function show(index) {
  current = stops.reduce((best, stop) => (Math.abs(stop - index) < Math.abs(best - index) ? stop : best));
  scrubber.value = current;
  document.getElementById("status").value = `frame ${data.first + current} ${data.states[current] ?? ""}`.trim();
  chartUpdates.forEach(update => update(current));
  if (data.pictures.length) drawPicture(data.pictures[stops.indexOf(current)]);
}

const move = steps => show(stops[Math.min(Math.max(stops.indexOf(current) + steps, 0), stops.length - 1)]);
let timer = null;

function togglePlaying() {
  timer = timer ? clearInterval(timer) : setInterval(() => (current === stops.at(-1) ? togglePlaying() : move(1)), 50);
  playButton.textContent = timer ? "Pause" : "Play";
}

scrubber.max = count - 1;
scrubber.addEventListener("input", () => show(Number(scrubber.value)));
playButton.addEventListener("click", togglePlaying);
document.addEventListener("keydown", event => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!direction || event.altKey || event.target.matches(".edge, select")) return;
  event.preventDefault();
  move(direction * (event.shiftKey ? 10 : 1));
});
for (const button of document.querySelectorAll("#losses button")) {
  button.addEventListener("click", () => show(Number(button.dataset.start)));
}
const firstPictures = data.losses.map(loss => stops.find(stop => stop >= loss.start) ?? stops.at(-1));
document.getElementById("next")?.addEventListener("click", () => show(firstPictures.find(index => index > current) ?? current));
document.getElementById("previous")?.addEventListener("click", () => show(firstPictures.findLast(index => index < current) ?? current));
const drawn = data.pictures.length && data.boxes.length ? [TRACKER, ...(data.truth ? [TRUTH] : []), ...otherBoxes] : [];
document.getElementById("key").append(...drawn.map(({ name, colour }) => keyed(colour, name)));
for (const id of ["frame", "view"]) document.getElementById(id).style.display = data.pictures.length ? "" : "none";
show(data.opensAt);
