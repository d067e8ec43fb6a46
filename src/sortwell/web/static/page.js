// Cells and labels are users' text. They reach the page only through `append` and `textContent`, never as markup.
const $ = (selector) => document.querySelector(selector);
const count = (number) => number.toLocaleString("en");
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
const MOST_FOUND = 8;

const state = { tab: "review", run: null, card: null, classes: [], found: [], place: 0, busy: false };
const seat = (sessionStorage.seat ??= Math.random().toString(36).slice(2, 6));

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function brief(fields) {
  const text = Object.values(fields).filter(Boolean).join(" · ");
  return text.length > 160 ? `${text.slice(0, 160)}…` : text;
}

async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const answer = await fetch(`review/${path}`, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) });
  if (answer.status === 401 && body && (sessionStorage.token = prompt("This server's token") ?? "")) return call(path, body);
  const json = await answer.json();
  if (!answer.ok) throw new Error(typeof json.detail === "string" ? json.detail : "The server refused the request.");
  return json;
}

function warn(...notes) {
  $("#notes").textContent = notes.filter(Boolean).join(" ");
  $("#notes").hidden = !$("#notes").textContent;
}

// A key pressed while an answer is on its way is dropped, since it would decide a row that nobody has seen.
async function act(path, more = {}, said = "") {
  if (state.busy) return;
  state.busy = true;
  try {
    const reviewer = `${$("#name").value.trim() || "reviewer"} (${seat})`;
    const answer = await call(path, { reviewer, tab: state.tab, run: state.run, ...more });
    if (answer.progress.classes !== state.classes.length) state.classes = await call("classes");
    show(answer);
    const rows = answer.saved > 1 ? ` for ${count(answer.saved)} rows` : "";
    $("#said").textContent = answer.changed ? "" : "restored" in answer ? `Restored ${count(answer.restored)} cells.` : said && `${said}${rows}.`;
    warn(answer.changed, ...answer.progress.notes);
  } catch (error) {
    warn(error instanceof TypeError ? "The server does not answer. Nothing was saved." : error.message);
  } finally {
    state.busy = false;
  }
}

function decide(label, shown) {
  const { row, version } = state.card;
  return act("decide", { row, version, label, together: $("#together").checked }, label === null ? "Cleared" : `Saved “${shown}”`);
}

function showProgress(now) {
  $("#title").textContent = `${now.target} in ${now.source.split(/[\\/]/).pop()}`;
  Object.assign($("#bar"), { max: now.labelled + now.empty || 1, value: now.labelled + now.fillable });
  const more = now.fillable - now.fillable_at_first;
  const parts = [`${count(now.empty)} empty`, `${count(now.labelled)} labelled`, `${count(now.decided)} decided now`];
  if (now.top1 !== null) {
    parts.push(`${count(now.fillable)} can be filled at ${percent(now.precision)}${more > 0 ? `, ${count(more)} more than before` : ""}`);
  }
  $("#counts").textContent = [...parts, ...(now.training ? ["learning…"] : [])].join(" · ");
}

function showAudit({ audit, runs }) {
  state.run = audit.run;
  const wanted = percent(audit.wanted);
  $("#verdict").textContent = {
    met: `The sample is large enough: the fills are right at least ${wanted} of the time.`,
    missed: `The sample is large enough: the fills fall short of ${wanted}.`,
    close: `The sample is large enough: the fills are close to ${wanted}.`,
    more: audit.judged < audit.needed ? `Judge at least ${audit.needed - audit.judged} more.` : "Judge some more; it is not clear yet.",
  }[audit.verdict];
  $("#measured").textContent = audit.judged
    ? `${audit.right} of ${audit.judged} were right: ${percent(audit.precision, 1)}. With 95% confidence, at least ${percent(audit.low, 1)} of all ${count(audit.filled)} are.`
    : `These rows are drawn at random from ${count(audit.filled)} fills.`;
  $("#runs").replaceChildren(...runs.map((run) => new Option(run, run, false, run === audit.run)));
  $("#undo-run").onclick = () => confirm(`Empty the ${count(audit.standing)} cells that nobody has confirmed?`) && act("undo-run");
}

function choices(card) {
  if (state.tab === "audit" && card.given) {
    return [{ ...card.given, title: "Right" }, { label: null, title: "Wrong", reasons: ["empties the cell, for review"] }];
  }
  const others = card.suggestions.filter((each) => each.label !== card.given?.label);
  return (card.given ? [{ ...card.given, title: `Keep ${card.given.shown}` }, ...others] : others).slice(0, 3);
}

function showCard(card) {
  $("#fields").replaceChildren(...Object.entries(card.fields).flatMap(([name, cell]) => [make("dt", name), make("dd", cell ?? "–")]));
  $("#given").hidden = !card.given;
  $("#given").replaceChildren(state.tab === "audit" ? "Filled as " : "Labelled ", make("b", card.given?.shown ?? ""));
  $("#choices").replaceChildren(...choices(card).map((each, place) => {
    const sure = each.probability === undefined ? "" : percent(each.probability);
    const button = make("button", make("kbd", place + 1), make("b", each.title ?? each.shown), make("span", sure), make("small", (each.reasons ?? []).join(", ")));
    Object.assign(button, { className: "choice", onclick: () => decide(each.label, each.shown) });
    button.style.setProperty("--sure", sure || "0%");
    return button;
  }));
  $("#twins").hidden = !card.twins;
  $("#together").checked = false;
  $("#twins span").textContent = `Also ${count(card.twins)} near-identical ${card.twins > 1 ? "rows" : "row"}`;
  $("#twins div").replaceChildren(...card.twin_examples.map((fields) => make("p", brief(fields))));
  const similar = card.similar.map((each) => make("p", make("b", each.shown), make("small", brief(each.fields))));
  $("#similar").replaceChildren(...(similar.length ? similar : [make("small", "None yet.")]));
}

function show(answer) {
  state.card = answer.card;
  showProgress(answer.progress);
  for (const button of document.querySelectorAll("[data-tab]")) button.setAttribute("aria-current", button.dataset.tab === state.tab);
  $("#audit").hidden = !answer.audit;
  $("#card").hidden = !answer.card;
  $("#skip").hidden = !answer.card || state.tab === "audit";
  $("#nothing").hidden = Boolean(answer.card || answer.audit);
  $("#unskip").hidden = !answer.skipped;
  $("#nothing h2").textContent = answer.busy ? "Judging every labelled row…" : {
    review: "No empty row is left for you.", audit: "There are no fills to audit.", check: "No other label looks wrong.",
  }[state.tab];
  if (answer.audit) showAudit(answer);
  if (answer.card) showCard(answer.card);
  if (answer.busy) setTimeout(() => state.tab === "check" && act("next"), 500);
  stopSearching();
}

function stopSearching() {
  $("#search").value = "";
  $("#search").blur();
  search();
}

function search(place = 0) {
  const typed = $("#search").value.trim(), plain = typed.toLowerCase();
  const at = (each) => (each.shown.toLowerCase() === plain ? -1 : each.shown.toLowerCase().indexOf(plain));
  const known = typed ? state.classes.filter((each) => each.shown.toLowerCase().includes(plain)) : [];
  state.found = known.sort((a, b) => at(a) - at(b)).slice(0, MOST_FOUND);
  if (typed && !known.some((each) => at(each) < 0)) state.found.push({ label: typed, shown: typed, title: `Add the class “${typed}”` });
  state.place = Math.max(Math.min(place, state.found.length - 1), 0);
  $("#found").replaceChildren(...state.found.map((each, index) => {
    const option = Object.assign(make("li", each.title ?? each.shown), { id: `found-${index}`, role: "option", onclick: () => decide(each.label, each.shown) });
    option.setAttribute("aria-selected", index === state.place);
    return option;
  }));
  $("#search").setAttribute("aria-expanded", state.found.length > 0);
  $("#search").setAttribute("aria-activedescendant", typed ? `found-${state.place}` : "");
}

$("#search").oninput = () => search();
$("#search").onkeydown = (event) => {
  const keys = {
    ArrowDown: () => search(state.place + 1),
    ArrowUp: () => search(state.place - 1),
    Enter: () => $(`#found-${state.place}`)?.click(),
    Escape: stopSearching,
  };
  if (keys[event.key] && !event.isComposing) {
    event.preventDefault();
    keys[event.key]();
  }
};
document.onkeydown = (event) => {
  if (event.target.matches("input:not([type=checkbox]), select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const choice = /^[123]$/.test(event.key) && `.choice:nth-child(${event.key})`;
  const selector = choice || { ArrowLeft: "#undo", ArrowRight: "#skip", "+": "#together" }[event.key];
  if (selector || event.key === "/") event.preventDefault();
  if (selector) {
    if (!event.repeat && $(selector)?.checkVisibility()) $(selector).click();
  } else if (event.key.length === 1 && event.key !== " " && state.card) $("#search").focus();
};
for (const button of document.querySelectorAll("[data-tab]")) {
  button.onclick = () => { if (!state.busy) { state.tab = button.dataset.tab; act("next"); } };
}
$("#undo").onclick = () => act("undo", {}, "Undone");
$("#skip").onclick = () => act("skip", { row: state.card.row }, "Skipped");
$("#unskip").onclick = () => act("skip", { row: null });
$("#runs").onchange = (event) => { state.run = event.target.value; act("next"); };
$("#name").value = localStorage.name ?? "";
$("#name").onchange = (event) => { localStorage.name = event.target.value; };

await act("next");
setInterval(() => call("progress").then((now) => { showProgress(now); if (now.notes.length) warn(...now.notes); }, () => {}), 1500);
