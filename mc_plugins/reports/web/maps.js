// Draws a model's maps.

const MEANINGS = [
  [/read closely/, "The sentences that the second model read."],
  [/start probability/, "How likely the answer is to start at each word."],
  [/end probability/, "How likely the answer is to end at each word."],
  [/question gate/, "How much of each word the gate lets through, given the question."],
  [/memory pass/, "How much each word changes the memory in this pass."],
  [/attention/, "For each word of the passage (a row), how much it attends to each word of the question (a column)."],
  [/./, "A value that a part of the model gives to each word."],
];

function shade(node, value, [low, high]) {
  const strength = high > low ? (value - low) / (high - low) : 0;
  node.style.backgroundColor = `rgba(31, 95, 191, ${(0.6 * strength).toFixed(3)})`;
  node.title = value.toFixed(3);
  return node;
}

function startsAnswer(explanation) {
  const { start } = explanation.answers.find((answer) => answer.start !== null);
  return ([, end]) => end > start;
}

function colouredTokens(explanation, values, range) {
  const passage = slicer(explanation.context), pieces = [], isAtAnswer = startsAnswer(explanation);
  let done = explanation.tokens[0][0], atAnswer;
  explanation.tokens.forEach(([start, end], index) => {
    if (end <= done) return;  // Several pieces of one character share its offsets.
    const token = element("span", { class: "token" }, passage.cut(Math.max(start, done), end));
    pieces.push(passage.cut(done, start), shade(token, values[index], range));
    if (isAtAnswer([start, end])) atAnswer ??= token;
    done = end;
  });
  const view = element("div", { class: "passage scroll", tabindex: 0 }, pieces);
  if (atAnswer) scrollToMiddle(view, atAnswer);
  return view;
}

function heatMap(explanation, weights) {
  const passage = slicer(explanation.context), question = slicer(explanation.question);
  const header = explanation.question_tokens.map((span) => element("th", { scope: "col" }, question.cut(...span)));
  const rows = explanation.tokens.map((span, index) =>
    element("tr", {}, element("th", { scope: "row" }, passage.cut(...span).slice(0, 30)),
      weights[index].map((weight) => shade(element("td", {}), weight, [0, 1]))));
  const table = element("table", { class: "heat" }, element("thead", {}, element("tr", {}, element("td", {}), header)), element("tbody", {}, rows));
  const view = element("div", { class: "scroll", tabindex: 0 }, table), atAnswer = rows[explanation.tokens.findIndex(startsAnswer(explanation))];
  if (atAnswer) {
    atAnswer.classList.add("answer");
    scrollToMiddle(view, atAnswer);
  }
  return view;
}

// One column for each question. They share a map and a colour scale, so that they can be compared.
function mapsView(explanations) {
  const { token_maps: tokenMaps, attention_maps: attentionMaps } = explanations[0];
  const choice = element("select", { id: "map" }, [...Object.keys(tokenMaps), ...Object.keys(attentionMaps)].map((name) => element("option", {}, name)));
  const meaning = element("p", { class: "faint", id: "meaning" });
  const maps = element("div", { class: "columns", id: "maps" });
  function draw() {
    const name = choice.value;
    const values = explanations.flatMap((each) => each.token_maps[name] ?? [0, 1]);
    const range = [Math.min(...values), Math.max(...values)];
    const [, sense] = MEANINGS.find(([pattern]) => pattern.test(name));
    meaning.textContent = `${sense} White is ${range[0].toFixed(2)} and the deepest blue ${range[1].toFixed(2)}.`;
    maps.replaceChildren(...explanations.map((each) =>
      element("section", { class: "card" }, element("p", { class: "faint" }, each.question),
        name in tokenMaps ? colouredTokens(each, each.token_maps[name], range) : heatMap(each, each.attention_maps[name]))));
  }
  choice.addEventListener("change", draw);
  draw();
  return [element("div", { class: "row" }, element("label", { for: "map" }, "Inside the model"), choice), meaning, maps];
}
