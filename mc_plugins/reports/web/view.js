"use strict";
// Draws explanations. Text reaches the page only through text nodes, so it can never become markup.

const SURROUNDINGS = 3000;

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}

// Offsets count code points, where a JavaScript string counts an emoji as two.
function slicer(text) {
  const points = Array.from(text);
  return { length: points.length, cut: (start, end) => points.slice(start, end).join("") };
}

function shade(node, value, [low, high]) {
  const strength = high > low ? (value - low) / (high - low) : 0;
  node.style.backgroundColor = `rgba(31, 95, 191, ${(0.6 * strength).toFixed(3)})`;
  node.title = value.toFixed(3);
  return node;
}

function answerView(passage, answers) {
  const view = element("div", { class: "passage scroll", tabindex: 0, role: "group", "aria-label": "The passage" });
  const buttons = answers.map((answer) =>
    element("button", { type: "button" }, answer.answer || "No answer", " ", element("span", { class: "faint" }, answer.score.toFixed(2))));
  function choose(index) {
    const { start, end } = answers[index];
    const low = Math.max(0, start - SURROUNDINGS), high = end + SURROUNDINGS;
    const mark = start === null ? "" : element("mark", {}, passage.cut(start, end));
    view.replaceChildren(
      (low > 0 ? "…" : "") + passage.cut(low, start ?? 0), mark, passage.cut(end ?? 0, high) + (high < passage.length ? "…" : ""));
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === index));
    if (mark) requestAnimationFrame(() => { view.scrollTop = mark.offsetTop - view.clientHeight / 2; });
  }
  buttons.forEach((button, index) => button.addEventListener("click", () => choose(index)));
  choose(0);
  return [view, element("div", { class: "row rivals", role: "group", "aria-label": "Answers and their scores" }, buttons)];
}

function colouredTokens(passage, tokens, values, range) {
  const pieces = [];
  let done = tokens[0][0];
  tokens.forEach(([start, end], index) => {
    if (end <= done) return;  // Several pieces of one character share its offsets.
    const token = element("span", { class: "token" }, passage.cut(Math.max(start, done), end));
    pieces.push(passage.cut(done, start), shade(token, values[index], range));
    done = end;
  });
  return element("div", { class: "passage scroll", tabindex: 0 }, pieces);
}

function heatMap(passage, explanation, weights) {
  const question = slicer(explanation.question);
  const header = explanation.question_tokens.map((span) => element("th", { scope: "col" }, question.cut(...span)));
  const rows = explanation.tokens.map((span, index) =>
    element("tr", {}, element("th", { scope: "row" }, passage.cut(...span).slice(0, 30)),
      weights[index].map((weight) => shade(element("td", {}), weight, [0, 1]))));
  const table = element("table", { class: "heat" }, element("thead", {}, element("tr", {}, element("td", {}), header)), element("tbody", {}, rows));
  return element("div", { class: "scroll", tabindex: 0 }, table);
}

// One column for each question. They share a map and a colour scale, so that they can be compared.
function showExplanations(container, explanations) {
  const passage = slicer(explanations[0].context);
  const { token_maps: tokenMaps, attention_maps: attentionMaps } = explanations[0];
  const choice = element("select", { id: "map" }, [...Object.keys(tokenMaps), ...Object.keys(attentionMaps)].map((name) => element("option", {}, name)));
  const scale = element("span", { class: "faint" });
  const maps = element("div", { class: "columns", id: "maps" });
  function draw() {
    const name = choice.value;
    const values = explanations.flatMap((each) => each.token_maps[name] ?? [0, 1]);
    const range = [Math.min(...values), Math.max(...values)];
    scale.textContent = `White is ${range[0].toFixed(2)} and the deepest blue ${range[1].toFixed(2)}.`;
    maps.replaceChildren(...explanations.map((each) =>
      element("section", { class: "card" }, element("p", { class: "faint" }, each.question),
        name in tokenMaps ? colouredTokens(passage, each.tokens, each.token_maps[name], range) : heatMap(passage, each, each.attention_maps[name]))));
  }
  choice.addEventListener("change", draw);
  draw();
  const cards = explanations.map((each) => element("section", { class: "card" }, element("h2", {}, each.question), answerView(passage, each.answers)));
  container.replaceChildren(
    element("div", { class: "columns", id: "answers" }, cards),
    element("div", { class: "row" }, element("label", { for: "map" }, "Inside the model"), choice, scale),
    maps);
}
