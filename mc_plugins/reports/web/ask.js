const EXAMPLES = {
  Tides: [
    "Tides are caused mainly by the gravity of the Moon, which pulls the oceans into two bulges. Most coasts see two high tides in about 25 hours. The Sun has a weaker effect, but at new and full moon it adds to the Moon's and produces spring tides. The largest tides in the world occur in the Bay of Fundy, where the water can rise by 16 metres.",
    "Where do the largest tides occur?", "What causes tides?"],
  Bees: [
    "A honey bee colony 🐝 has one queen and up to 60,000 workers. A worker lives for about six weeks in summer. When a forager finds good flowers 🌼, she performs a waggle dance to show the others the direction and distance. In winter the bees survive by eating stored honey.",
    "How long does a worker live?", "How do bees survive the winter?"],
  Lease: [
    "The lease begins on 1 March 2025 and runs for two years. The rent is 950 euros a month, payable on the first working day. The tenant pays for electricity and water, while the landlord is responsible for repairs to the roof. Either party may end the lease with three months' notice.",
    "How much is the rent?", "Who is responsible for the roof?"],
};

const byId = (id) => document.getElementById(id);
let latest = 0;

function showError(message) {
  byId("error").textContent = message;
  byId("error").hidden = !message;
  if (message) byId("results").replaceChildren();
}

async function fetchExplanation(question, context) {
  const headers = { "Content-Type": "application/json" };
  if (byId("token").value) headers.Authorization = `Bearer ${byId("token").value}`;
  const response = await fetch("explain", { method: "POST", headers, body: JSON.stringify({ question, context }) })
    .catch(() => { throw new Error("The server cannot be reached."); });
  if (response.status === 401) {
    byId("access").hidden = false;
    byId("token").focus();
  }
  const body = await response.json().catch(() => ({ error: `The server answered with status ${response.status}.` }));
  if (body.error) throw new Error(body.error);
  return body;
}

async function ask() {
  const empty = ["context", "question"].find((id) => !byId(id).value.trim());
  if (empty) {
    showError(empty === "context" ? "Paste a passage or open a file first." : "Type a question.");
    byId(empty).focus();
    return;
  }
  const questions = [byId("question").value, byId("second").value].filter((text) => text.trim());
  const turn = ++latest;  // A slow answer must not replace that of a later question.
  showError("");
  byId("status").textContent = "Reading…";
  byId("results").setAttribute("aria-busy", true);
  let explanations, failure;
  try {
    explanations = await Promise.all(questions.map((question) => fetchExplanation(question, byId("context").value)));
  } catch (error) {
    failure = error.message;
  }
  if (turn !== latest) return;
  byId("results").setAttribute("aria-busy", false);
  byId("status").textContent = failure ? "" : `Answer: ${explanations.map((each) => each.answers[0].answer || "none").join("; ")}`;
  if (failure) showError(failure);
  else showExplanations(byId("results"), explanations);
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});

byId("file").addEventListener("change", async ({ target: { files: [file] } }) => {
  if (!file) return;
  try {
    byId("context").value = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
    showError("");
    byId("question").focus();
  } catch {
    showError(`${file.name} is not UTF-8 text; save it as UTF-8.`);
  }
});

for (const [name, texts] of Object.entries(EXAMPLES)) {
  const button = element("button", { type: "button" }, name);
  button.addEventListener("click", () => {
    ["context", "question", "second"].forEach((id, index) => { byId(id).value = texts[index]; });
    ask();
  });
  byId("examples").append(button);
}
