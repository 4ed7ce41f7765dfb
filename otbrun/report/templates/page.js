for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const numeric = heading.classList.contains("number");
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    const body = heading.closest("table").tBodies[0];
    const text = row => row.cells[heading.cellIndex].textContent;
    const number = row => (isNaN(parseFloat(text(row))) ? -Infinity : parseFloat(text(row)));
    const order = (a, b) => (numeric ? number(a) - number(b) || 0 : text(a).localeCompare(text(b), "en", { numeric: true }));
    body.append(...[...body.rows].sort(descending ? (a, b) => order(b, a) : order));
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  });
}

const { runs, sequences, step } = JSON.parse(document.getElementById("timelines").textContent);
const chooser = document.getElementById("sequence");
const strips = document.getElementById("strips");

function words(text) {
  return Object.assign(document.createElement("div"), { textContent: text });
}

function strip(run, iou, { occluded, frames }) {
  const svg = shape("svg", { viewBox: `0 -2 ${Math.max(frames - 1, 1)} 104`, preserveAspectRatio: "none" });
  for (const [start, stop] of occluded) {
    svg.append(shape("rect", { x: start - 0.5, y: -2, width: stop - start, height: 104, fill: "#d4d4d4" }));
  }
  const known = point => iou[point] <= 100;
  const line = iou.map((value, point) => (known(point) ? `${known(point - 1) ? "L" : "M"}${point * step} ${100 - value}` : ""));
  svg.append(shape("path", { d: `M0 50H${frames}`, stroke: "#bbb" }));
  svg.append(shape("path", { d: line.join(""), stroke: run.colour, "stroke-width": 1.5 }));
  return svg;
}

function draw() {
  const sequence = sequences[chooser.selectedIndex];
  const axis = Object.assign(words(""), { className: "axis" });
  strips.replaceChildren();
  sequence.runs.forEach((timeline, index) => {
    if (!timeline) return;
    const iou = Array.from(atob(timeline.iou), character => character.charCodeAt(0));
    const frame = share => Math.round(sequence.first + timeline.start + share * (timeline.frames - 1));
    strips.append(words(runs[index].title), strip(runs[index], iou, timeline));
    axis.replaceChildren(words(`frame ${frame(0)}`), ...[0.25, 0.5, 0.75, 1].map(share => words(frame(share))));
  });
  strips.append(axis);
}

chooser.append(...sequences.map(sequence => new Option(sequence.name)));
chooser.addEventListener("change", draw);
if (sequences.length) draw();
