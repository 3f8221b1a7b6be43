
// Filters the cases, and draws only those in open groups, a page at a time.

const PAGE = 50;
const FEW = 10; // When no more cases than this match a filter, their groups open.
const byId = (id) => document.getElementById(id);
const within = (element, selector) => [...element.querySelectorAll(selector)];
const counted = (count) => `${count.toLocaleString("en")} case${count === 1 ? "" : "s"}`;

function button(text, action) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  made.addEventListener("click", () => action(made));
  return made;
}

function addCopyButtons(element) {
  for (const box of within(element, ".paste"))
    box.append(
      button("Copy", async (pressed) => {
        const text = box.querySelector("pre");
        try {
          await navigator.clipboard.writeText(text.textContent);
          pressed.textContent = "Copied";
        } catch {
          getSelection().selectAllChildren(text);
          pressed.textContent = "Selected";
        }
        setTimeout(() => (pressed.textContent = "Copy"), 1500);
      }),
    );
}

function finishCase(shown) {
  markWords(...within(shown, ".output"));
  const template = within(document, "template.decisions").find((t) => t.dataset.route === shown.dataset.route);
  if (!template) return; // A refresh has no candidate to mend.
  const decisions = template.content.cloneNode(true);
  decisions.querySelector(".accept").textContent = shown.dataset.accept;
  decisions.querySelector(".show").textContent = shown.dataset.show;
  if (!shown.querySelector(".checks [data-status=regressed]")) decisions.querySelector(".decide").remove();
  addCopyButtons(decisions);
  shown.append(decisions);
}

function drawPage(group) {
  const drawn = group.list.querySelectorAll(".case").length;
  for (const { element } of group.matching.slice(drawn, drawn + PAGE)) {
    const shown = element.cloneNode(true);
    shown.addEventListener("toggle", () => finishCase(shown), { once: true });
    group.list.append(shown);
  }
  const left = group.matching.length - drawn - PAGE;
  if (left > 0)
    group.list.append(button(`Show more (${counted(left)} left)`, (pressed) => (pressed.remove(), drawPage(group))));
}

function matches(group, entry, { route, check, status, words }) {
  if (route && entry.element.dataset.route !== route) return false;
  if (status === "critical" && !entry.element.querySelector(".critical")) return false;
  if (check && !within(entry.element, ".checks li").some(
    (item) => item.dataset.check === check && item.dataset.status === group.status)) return false;
  if (!words.length) return true;
  entry.text ??= within(entry.element, "summary code, .checks, dd, .call, .output")
    .map((part) => part.textContent).join("\n").toLowerCase();
  return words.every((word) => entry.text.includes(word) || group.title.includes(word));
}

function filter(groups, total) {
  const [route, check, status, search] = ["route", "check", "status", "search"].map((id) => byId(id).value);
  const wanted = { route, check, status, words: search.toLowerCase().split(/\s+/).filter(Boolean) };
  const filtered = Boolean(route || check || status || wanted.words.length);
  for (const group of groups) {
    const fits = (!check || (group.checks?.includes(check) ?? true))
      && ["", "critical", group.status].includes(status);
    group.matching = fits ? group.cases.filter((entry) => matches(group, entry, wanted)) : [];
  }
  const found = new Set(groups.flatMap((group) => group.matching)).size;
  for (const group of groups) {
    const { element, matching, cases } = group, all = matching.length === cases.length;
    element.hidden = !matching.length;
    element.querySelector(".size").textContent = (all ? "" : `${matching.length.toLocaleString("en")} of `) + counted(cases.length);
    element.querySelector(":scope > .together")?.toggleAttribute("hidden", !all);
    group.list.replaceChildren();
    if (filtered && found <= FEW && matching.length) element.open = true;
    if (element.open) drawPage(group);
  }
  byId("count").textContent = (filtered ? `${found.toLocaleString("en")} of ` : "") + counted(total);
  byId("none").hidden = found > 0;
  byId("clear").hidden = !filtered;
}

function start() {
  const cases = [...byId("all").children].map((element) => ({ element }));
  byId("all").remove();
  const groups = within(document, ".group").map((element) => ({
    element,
    status: element.dataset.status,
    checks: JSON.parse(element.dataset.checks ?? "null"),
    title: element.querySelector(".causes").textContent.toLowerCase(),
    cases: element.dataset.cases.trim().split(" ").map((number) => cases[number]),
    list: element.querySelector(".members"),
  }));
  for (const group of groups)
    group.element.addEventListener("toggle", () => group.element.open && !group.list.firstChild && drawPage(group));
  const choose = (values) => {
    for (const id of ["route", "check", "status", "search"]) byId(id).value = values[id] ?? "";
    filter(groups, cases.length);
  };
  const filters = document.querySelector(".filters");
  filters.hidden = false;
  filters.addEventListener("input", () => filter(groups, cases.length));
  byId("clear").addEventListener("click", () => choose({}));
  for (const link of within(document, "a[data-check]")) link.addEventListener("click", () => choose(link.dataset));
  addCopyButtons(byId("groups"));
  choose({});
}

// Hidden from the start, the full list costs no layout while a large file loads.
document.documentElement.classList.add("scripted");
addEventListener("DOMContentLoaded", () => byId("all") && start());
