"use strict";
// Draws answers. Text reaches the page only through text nodes, so it can never become markup.

const SURROUNDINGS = 3000;
const LEAST_SHARE_OF_BEST = 0.05;  // Below this, a runner-up is mostly a scrap such as "the".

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

function scrollToMiddle(view, node) {
  requestAnimationFrame(() => { view.scrollTop += node.getBoundingClientRect().top - view.getBoundingClientRect().top - view.clientHeight / 2; });
}

function scoreText(answer) {
  return `${answer.found ? "" : "a guess, "}score ${answer.score.toFixed(2)}`;
}

function placeText({ file, page, line }) {
  return `${file}, ${page ? `page ${page}` : `line ${line}`}`;
}

function verdict(best, place) {
  const details = element("span", { class: "faint" }, [`score ${best.score.toFixed(2)}`, place].filter(Boolean).join(" · "));
  if (best.found) return element("p", { class: "verdict" }, element("strong", {}, best.answer), " ", details);
  return element("p", { class: "verdict missing" }, element("strong", {}, "Not found."), " The text does not seem to say.",
    element("br", {}), `Best guess: “${best.answer}” `, details);
}

function answerView(explanation, placeAt) {
  const passage = slicer(explanation.context), spans = explanation.answers.filter((answer) => answer.start !== null);
  const answers = spans.filter((answer) => answer.score >= LEAST_SHARE_OF_BEST * spans[0].score);
  const view = element("div", { class: "passage scroll", tabindex: 0, role: "group", "aria-label": "The passage" });
  const buttons = answers.map((answer) => element("button", { type: "button" }, answer.answer, " ", element("span", { class: "faint" }, scoreText(answer))));
  function choose(index) {
    const { start, end, found } = answers[index];
    const low = Math.max(0, start - SURROUNDINGS), high = end + SURROUNDINGS;
    const mark = element("mark", found ? {} : { class: "guess" }, passage.cut(start, end));
    view.replaceChildren((low > 0 ? "…" : "") + passage.cut(low, start), mark, passage.cut(end, high) + (high < passage.length ? "…" : ""));
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === index));
    scrollToMiddle(view, mark);
  }
  buttons.forEach((button, index) => button.addEventListener("click", () => choose(index)));
  choose(0);
  const [first, ...others] = explanation.findings ?? [];
  const capped = `The question is too long. Only its first ${explanation.question_tokens.length} words and signs were read.`;
  return [
    explanation.question_capped ? element("p", { class: "notice" }, capped) : "",
    verdict(answers[0], first ? placeText(first) : placeAt?.(answers[0].start)),
    view,
    first ? otherFindings(others) : element("div", { class: "row rivals", role: "group", "aria-label": "Answers and their scores" }, buttons),
  ];
}

function otherFindings(findings) {
  const items = findings.filter((each) => each.found).map((each) =>
    element("li", {}, element("strong", {}, each.answer), " ", element("span", { class: "faint" }, `${scoreText(each)} · ${placeText(each)}`),
      element("br", {}), each.sentence));
  return items.length ? element("details", {}, element("summary", {}, "Other answers"), element("ul", {}, items)) : "";
}

// `placeAt` names the place of an offset in the passage, if that is known.
function showExplanations(container, explanations, placeAt) {
  const cards = explanations.map((each) => element("section", { class: "card" }, element("h2", {}, each.question), answerView(each, placeAt)));
  container.replaceChildren(
    element("div", { class: "columns", id: "answers" }, cards),
    element("p", { class: "faint" }, "A score runs from 0 to 1, and estimates the chance that the answer is exactly right."),
    ...mapsView(explanations));
}
