"use strict";
// The model's equation, as `medfast show` prints it. Names reach the page only as text.
const model = JSON.parse(document.getElementById("model").textContent);
const fields = [...document.querySelectorAll(".field")];
const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const clip = (x, low, high) => Math.min(Math.max(x, low), high);

// A field gives a value, or none and the reason, or an error.
function read(input, control) {
  if (input.levels) {
    const code = control.selectedIndex - 1;
    if (code >= 0 && code < input.levels.length) return { value: code };
    return { lacks: code < 0 ? "Blank" : "Not seen in training" };
  }
  const text = control.value.normalize("NFKC").trim().replace("−", "-");
  if (!text) return { lacks: "Blank" };
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { error: `Type ${text.replace(",", "")} or ${text.replace(",", ".")}.` };
  }
  const value = Number(text.replace(",", "."));
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) || !Number.isFinite(value)) {
    return { error: "Type a number, without its unit." };
  }
  if (input.missingCodes.includes(value)) return { lacks: "A code for missing" };
  return { value, isOutside: input.range && (value < input.range[0] || value > input.range[1]) };
}

// What a value adds to each score.
function adds(input, value) {
  if (value === undefined) return input.missing;
  if (input.levels) return input.levels[value];
  if (input.slopes) return input.slopes.map((slope) => slope * clip(value, ...input.clip));
  const { knots, effects } = input;
  const next = knots.findIndex((knot) => knot > value);
  if (next <= 0) return effects[next < 0 ? knots.length - 1 : 0];
  const share = (value - knots[next - 1]) / (knots[next] - knots[next - 1]);
  return effects[next - 1].map((effect, k) => effect + share * (effects[next][k] - effect));
}

// One for each class: the reference class scores 0.
function byClass(scores) {
  return [...scores.slice(0, model.reference), 0, ...scores.slice(model.reference)];
}

function softmax(logits) {
  const powers = logits.map((logit) => Math.exp(logit - Math.max(...logits)));
  return powers.map((power) => power / sum(powers));
}

function probabilitiesOf(scores) {
  const risk = -Math.expm1(-Math.exp(scores[0]));
  const plain = model.isHazard ? [1 - risk, risk] : softmax(byClass(scores));
  if (!model.calibration) return plain;
  const log = (p) => Math.log(p + 2 ** -1022);
  const rest = (k) => sum(plain.filter((_, other) => other !== k));
  const inputs = plain.map((p, k) =>
    model.isHazard ? Math.log(p + model.floor) : Math.asinh(log(p) - log(rest(k))),
  );
  return softmax(inputs.map((x, k) => model.calibration.slope * x + model.calibration.offsets[k]));
}

// The classes from the predicted one down.
function ranked(probabilities) {
  const order = [...probabilities];
  const { positive, value } = model.threshold ?? {};
  if (model.threshold) order[positive] = order[positive] >= value ? 2 : -1;
  return order.map((_, k) => k).sort((a, b) => order[b] - order[a]);
}

function percent(p) {
  return p < 0.0005 ? "<0.1%" : p > 0.9995 ? ">99.9%" : `${(100 * p).toFixed(1)}%`;
}

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function showField(field, input, entry, isStarted) {
  let note = entry.error ?? "";
  if (entry.isOutside) note = "Outside the training range. Check the value and its unit.";
  if (entry.lacks && isStarted) {
    note = `${entry.lacks}: ${input.fill === null ? "counted as missing" : `taken as ${input.fill}`}.`;
  }
  field.querySelector(".said").textContent = note;
  field.dataset.state = entry.error ? "error" : entry.isOutside ? "outside" : "";
  field.querySelector("input, select").setAttribute("aria-invalid", Boolean(entry.error));
}

function showRisks(probabilities, order) {
  for (const output of document.querySelectorAll("output")) {
    const p = probabilities?.[output.dataset.class];
    output.textContent = probabilities ? percent(p) : "–";
    output.dataset.probability = p ?? "";
  }
  if (!probabilities) return;
  const { positive, value } = model.threshold ?? {};
  let rule = "the most probable class";
  if (model.threshold) {
    const side = order[0] === positive ? "reaches" : "is below";
    rule = `“${model.classes[positive]}” ${side} the threshold of ${percent(value)}`;
  }
  byId("decision").textContent = `Predicted: ${model.classes[order[0]]} (${rule}).`;
}

// Each input's part in the score of one class against another, beside a usual patient's.
function showContributions(parts, entries, [own, other]) {
  const gap = (scores) => byClass(scores)[own] - byClass(scores)[other];
  const rows = model.inputs.map((input, at) => ({
    name: input.name + (entries[at].lacks ? " (filled in)" : ""),
    change: gap(parts[at]) - gap(input.usual),
  }));
  rows.sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  const widest = Math.max(Math.abs(rows[0].change), 1);
  const items = rows.map(({ name, change }) => {
    const [item, track] = [element("li"), element("span", "", "track")];
    const bar = track.appendChild(element("i", "", change > 0 ? "up" : "down"));
    bar.style.width = `${(50 * Math.abs(change)) / widest}%`;
    const factor = Math.exp(change);
    const text = factor > 1000 ? ">1000" : factor < 0.01 ? "<0.01" : factor.toFixed(factor < 10 ? 2 : 0);
    item.append(element("bdi", name), track, element("span", `× ${text}`, "factor"));
    return item;
  });
  byId("contributions").replaceChildren(...items);
  const against = model.classes.length > 2 ? ` against “${model.classes[other]}”` : "";
  byId("compared").textContent = `“${model.classes[own]}”${against}`;
}

// A risk score's parts are whole points, which are counted from those of a missing value.
function showPoints(parts, entries) {
  const points = model.inputs.map(
    (input, at) =>
      input.pointsIfMissing + Math.round((parts[at][0] - input.missing[0]) / model.perPoint),
  );
  const items = model.inputs.map(({ name }, at) => {
    const [item, track] = [element("li"), element("span", "", "track")];
    const bar = track.appendChild(element("i", "", "points"));
    bar.style.width = `${(100 * points[at]) / Math.max(...points, 5)}%`;
    const label = element("bdi", name + (entries[at].lacks ? " (filled in)" : ""));
    item.append(label, track, element("span", `+${points[at]}`, "factor"));
    return item;
  });
  byId("contributions").replaceChildren(...items);
  byId("score").textContent = sum(points);
}

function update(isStarted) {
  const entries = model.inputs.map((input, at) =>
    read(input, fields[at].querySelector("input, select")),
  );
  entries.forEach((entry, at) => showField(fields[at], model.inputs[at], entry, isStarted));
  const named = (key) => model.inputs.filter((_, at) => entries[at][key]).map(({ name }) => name);
  const [wrong, lacking, outside] = ["error", "lacks", "isOutside"].map(named);
  const listed = (names) => names.slice(0, 3).join(", ") + (names[3] ? ` and ${names.length - 3} more` : "");

  let refusal = "";
  if (!isStarted) refusal = "Enter the patient’s values.";
  else if (wrong.length) refusal = `Correct ${listed(wrong)}.`;
  else if (lacking.length > model.mostBlanks) {
    refusal = `Too few values: enter at least ${lacking.length - model.mostBlanks} more.`;
  }
  byId("reasons").hidden = Boolean(refusal);
  byId("filled").textContent = lacking.length && !refusal ? `Filled in: ${listed(lacking)}.` : "";
  byId("outside").textContent = outside.length ? `Outside the training range: ${listed(outside)}.` : "";
  if (refusal) {
    showRisks(null);
    if (model.perPoint) byId("score").textContent = "–";
    byId("decision").textContent = refusal;
    return;
  }
  const parts = model.inputs.map((input, at) => adds(input, entries[at].value));
  const scores = model.intercepts.map((intercept, k) => intercept + sum(parts.map((p) => p[k])));
  const probabilities = probabilitiesOf(scores);
  const order = ranked(probabilities);
  showRisks(probabilities, order);
  if (model.perPoint) return showPoints(parts, entries);
  showContributions(parts, entries, model.shown.length > 1 ? order : [model.shown[0], 1 - model.shown[0]]);
}

function clear() {
  for (const control of document.querySelectorAll("input")) control.value = "";
  for (const control of document.querySelectorAll("select")) control.selectedIndex = 0;
  update(false);
}

for (const event of ["input", "change"]) byId("inputs").addEventListener(event, () => update(true));
byId("clear").addEventListener("click", clear);
clear();
