
// Zooming, panning and dragging boxes on the main picture. Points and boxes are in the frame's pixels, counting from 0.

const byId = id => document.getElementById(id);
const within = (value, low, high) => Math.min(Math.max(value, low), high);
const MOST_ZOOM = 32;
const GRIP = 12; // the pointer grabs a box's corner within this many screen pixels

function pointAt({ clientX, clientY }) {
  const { left, top, width, height } = frameCanvas.getBoundingClientRect();
  return [view[0] + (view[2] * (clientX - left)) / width, view[1] + (view[3] * (clientY - top)) / height];
}

function setView(corner, size) {
  view = [...corner.map((value, axis) => within(value, 0, data.size[axis] - size[axis])), ...size];
  drawFrame();
}

// After zooming, `point` lies at the fractions `shares` of the picture's width and height.
function zoom(factor, point, shares = [0.5, 0.5]) {
  const size = data.size.map((side, axis) => within(view[2 + axis] / factor, side / MOST_ZOOM, side));
  setView(point.map((value, axis) => value - shares[axis] * size[axis]), size);
}

function centreOfInterest() {
  const box = (dragged.index === current && dragged.boxes.at(-1)) || data.boxes[current];
  const [x, y, w, h] = box && !box.includes(null) ? box : view;
  return [x + w / 2, y + h / 2];
}

byId("zoom-in").addEventListener("click", () => zoom(2, centreOfInterest()));
byId("zoom-out").addEventListener("click", () => zoom(0.5, centreOfInterest()));
frameCanvas.addEventListener("wheel", event => {
  event.preventDefault();
  const point = pointAt(event);
  zoom(event.deltaY < 0 ? 1.25 : 0.8, point, point.map((value, axis) => (value - view[axis]) / view[2 + axis]));
});

// The handler for pointer moves during a drag, or null when there is no drag.
let follow = null;

function panning(start) {
  return point => setView([0, 1].map(axis => view[axis] + start[axis] - point[axis]), view.slice(2));
}

function stretching(anchor, others) {
  return point => {
    const corner = point.map((value, axis) => Math.round(within(value, 0, data.size[axis])));
    const box = [...[0, 1].map(axis => Math.min(corner[axis], anchor[axis])), ...[0, 1].map(axis => Math.abs(corner[axis] - anchor[axis]))];
    if (box[2] > 1 && box[3] > 1) setBoxes([...others, box]); // anything smaller is a click
  };
}

function moving(box, start, others) {
  const moved = (point, axis) => within(Math.round(box[axis] + point[axis] - start[axis]), 0, data.size[axis] - box[2 + axis]);
  return point => setBoxes([...others, [moved(point, 0), moved(point, 1), box[2], box[3]]]);
}

function editing(point) {
  const boxes = dragged.index === current ? dragged.boxes : [];
  const grip = (GRIP * view[2]) / frameCanvas.getBoundingClientRect().width;
  for (const box of boxes.toReversed()) {
    const others = boxes.filter(other => other !== box);
    const edges = [0, 1].map(axis => [box[axis], box[axis] + box[2 + axis]]);
    const gripped = edges.map((pair, axis) => pair.findIndex(edge => Math.abs(edge - point[axis]) < Math.min(grip, box[2 + axis] / 3)));
    if (!gripped.includes(-1)) return stretching(edges.map((pair, axis) => pair[1 - gripped[axis]]), others);
    if (edges.every(([low, high], axis) => low < point[axis] && point[axis] < high)) return moving(box, point, others);
  }
  return stretching(point.map(Math.round), boxes);
}

frameCanvas.addEventListener("pointerdown", event => {
  if (event.button === 2) return;
  const point = pointAt(event);
  follow = byId("pan").checked || event.shiftKey || event.button === 1 ? panning(point) : editing(point);
  frameCanvas.setPointerCapture(event.pointerId);
});
frameCanvas.addEventListener("pointermove", event => follow?.(pointAt(event)));
frameCanvas.addEventListener("lostpointercapture", () => (follow = null));

// Building the command line that the user copies

const edgeFields = [...document.querySelectorAll(".edge")];
const action = () => data.actions[byId("action").selectedIndex];
const fromOne = ([x, y, w, h]) => [x + 1, y + 1, w, h]; // the command line counts pixels from 1

function setBoxes(boxes, index = current) {
  dragged = { index, boxes: action().takes_several ? boxes : boxes.slice(-1) };
  const last = dragged.boxes.at(-1);
  const options = [`--start ${data.first + index}`, ...dragged.boxes.map(box => `--box ${fromOne(box)}`)];
  if (byId("both-ways").checked) options.push("--both-ways");
  byId("command").textContent = last ? [action().command, ...options].join(" ") : "";
  byId("copy").textContent = "Copy";
  for (const control of [byId("copy"), byId("undo"), ...edgeFields]) control.disabled = !last;
  edgeFields.forEach((field, place) => (field.value = last ? fromOne(last)[place] : ""));
  drawFrame();
}

function chooseAction() {
  byId("both-ways").checked = action().both_ways;
  byId("both-ways").parentNode.style.display = action().both_ways === null ? "none" : "";
  setBoxes(dragged.boxes, dragged.index);
}

function takeTypedBox() {
  const [x, y, w, h] = edgeFields.map(field => field.valueAsNumber);
  const isBox = Number.isFinite(x + y) && w > 0 && h > 0;
  setBoxes(isBox ? dragged.boxes.with(-1, [x - 1, y - 1, w, h]) : dragged.boxes, dragged.index);
}

async function copyCommand() {
  getSelection().selectAllChildren(byId("command")); // so that Ctrl-C works if the browser has no clipboard API
  await navigator.clipboard?.writeText(byId("command").textContent);
  byId("copy").textContent = navigator.clipboard ? "Copied" : "Press Ctrl-C";
}

if (data.actions.length) {
  byId("action").addEventListener("change", chooseAction);
  byId("both-ways").addEventListener("change", () => setBoxes(dragged.boxes, dragged.index));
  byId("adopt")?.addEventListener("click", () => setBoxes([data.boxes[current].map(Math.round)]));
  byId("undo").addEventListener("click", () => setBoxes(dragged.boxes.slice(0, -1), dragged.index));
  byId("copy").addEventListener("click", copyCommand);
  for (const field of edgeFields) field.addEventListener("change", takeTypedBox);
  chooseAction();
}
