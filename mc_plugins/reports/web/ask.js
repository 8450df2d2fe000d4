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

const PATIENCE_SECONDS = 120;
const NO_FILE = document.getElementById("opened").textContent;

const byId = (id) => document.getElementById(id);
let latest = 0;  // A slow reply must not replace what a later action has shown.
let opened = null;  // The document whose text is in the box, for as long as that is unchanged.

class TokenError extends Error {}

function clearResults() {
  latest++;
  byId("results").replaceChildren();
  byId("results").setAttribute("aria-busy", false);
  byId("status").textContent = "";
  byId("error").hidden = true;
}

function startAfresh() {
  clearResults();
  byId("second").value = "";
}

function setDocument(file) {
  opened = file;
  byId("opened").textContent = file ? file.warnings.join("; ") || file.name : NO_FILE;
  startAfresh();
}

function showError(error) {
  if (error instanceof TokenError) {  // The same questions will be asked again.
    clearResults();
    byId("access").hidden = false;
    byId("token").focus();
  } else {
    startAfresh();
  }
  byId("error").textContent = error.message;
  byId("error").hidden = false;
  byId("error").scrollIntoView({ block: "nearest" });
}

async function post(route, type, body) {
  const token = byId("token").value, headers = { "Content-Type": type };
  // A header holds bytes, and the server compares them with its token's UTF-8.
  if (token) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  let response, text;
  try {
    response = await fetch(route, { method: "POST", headers, body, signal: AbortSignal.timeout(PATIENCE_SECONDS * 1000) });
    text = await response.text();
  } catch (error) {
    throw new Error(error.name === "TimeoutError" ? `The server gave no answer in ${PATIENCE_SECONDS} seconds.` : "The server cannot be reached.");
  }
  if (response.status === 401) throw new TokenError(token ? "The server refused this access token." : "This server needs its access token.");
  const isJson = response.headers.get("Content-Type") === "application/json";
  if (response.ok && isJson) return JSON.parse(text);
  throw new Error(isJson ? JSON.parse(text).error : `The server answered with status ${response.status}.`);
}

// Shows what the work gives, or its error, unless something else has happened in the meantime.
async function whenReady(work, show) {
  const turn = ++latest;
  byId("error").hidden = true;
  byId("status").textContent = "Reading…";
  byId("results").setAttribute("aria-busy", true);
  try {
    const result = await work;
    if (turn === latest) show(result);
  } catch (error) {
    if (turn === latest) showError(error);
  }
}

function placeInDocument(offset) {
  const [, number] = opened.marks.findLast(([start]) => start <= offset);
  return `${opened.name}, ${opened.unit} ${number}`;
}

function ask() {
  const context = byId("in-index").checked ? undefined : byId("context").value;
  const questions = [byId("question").value, byId("second").value].filter((text) => text.trim());
  const hasNoText = context?.trim() === "";
  if (hasNoText || !questions.length) {
    showError(new Error(hasNoText ? "Paste a passage or open a file first." : "Type a question."));
    byId(hasNoText ? "context" : "question").focus();
    return;
  }
  const asked = questions.map((question) => post("explain", "application/json", JSON.stringify({ question, context })));
  whenReady(Promise.all(asked), (explanations) => {
    clearResults();
    const said = explanations.map(({ answers: [best] }) => (best.found ? best.answer : "not found"));
    byId("status").textContent = said.length > 1 ? `First: ${said[0]}. Second: ${said[1]}.` : `Answer: ${said[0]}`;
    showExplanations(byId("results"), explanations, context && opened ? placeInDocument : null);
    if (byId("results").getBoundingClientRect().top > innerHeight / 2) byId("results").scrollIntoView();
  });
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});

byId("context").addEventListener("input", () => setDocument(null));

for (const id of ["in-index", "in-text"]) {
  byId(id).addEventListener("change", () => {
    byId("own").hidden = byId("in-index").checked;
    startAfresh();
  });
}

byId("open").addEventListener("click", () => byId("file").click());

byId("file").addEventListener("change", ({ target }) => {
  const [file] = target.files;
  if (!file) return;
  target.value = "";  // Or choosing the same file again would do nothing.
  whenReady(post(`read?name=${encodeURIComponent(file.name)}`, "application/octet-stream", file), (read) => {
    byId("context").value = read.text;
    setDocument({ ...read, name: file.name });
    byId("question").focus();
  });
});

for (const [name, texts] of Object.entries(EXAMPLES)) {
  const button = element("button", { type: "button" }, name);
  button.addEventListener("click", () => {
    setDocument(null);
    ["context", "question", "second"].forEach((id, index) => { byId(id).value = texts[index]; });
    ask();
  });
  byId("examples").append(button);
}
