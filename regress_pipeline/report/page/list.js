// The groups and their cases: filters, the cursor and the address. Only open groups are drawn, a page at a time.

const PAGE = 50;
const FEW = 10; // When no more cases than this match a filter, their groups open.
const FILTERS = ["route", "check", "tag", "status", "ruling", "search"];

class CaseList {
  cursor = {}; // A group, and one of its cases or none.
  onChange = () => {};

  constructor(data) {
    const elements = [...byId("all").children];
    byId("all").remove();
    this.cases = data.cases.map((entry, n) => Object.assign(entry, { element: elements[n] }));
    this.groups = within(document, ".group").map((element, n) => ({
      element,
      checks: data.groups[n].checks,
      cases: data.groups[n].cases.map((place) => this.cases[place]),
      title: element.querySelector(".causes").textContent.toLowerCase(),
      list: element.querySelector(".members"),
      drawn: new Map(),
      matching: [],
    }));
  }

  start() {
    for (const group of this.groups) this.listen(group);
    const filters = document.querySelector(".filters");
    filters.hidden = false;
    const redraw = () => this.groups.forEach(({ drawn }) => drawn.forEach((shown, entry) => shown.finished && drawTexts(shown, entry)));
    filters.addEventListener("input", ({ target }) => (target.id === "raw" ? redraw() : (this.filter(), this.writeAddress())));
    byId("clear").addEventListener("click", () => {
      location.hash = "all=1";
      this.readAddress(); // `hashchange` comes later, and a key pressed before it would bring the filters back.
    });
    addEventListener("hashchange", () => this.readAddress());
    addEventListener("beforeprint", () => this.unfold());
    addEventListener("keydown", (event) => this.press(event));
    addCopyButtons(byId("groups"));
    this.readAddress();
  }

  listen(group) {
    group.element.addEventListener("toggle", () => group.element.open && !group.drawn.size && this.draw(group));
    // A click, or Enter on a row, moves the cursor there. So does Tab, or a key would rule on another row.
    for (const kind of ["click", "focusin"])
      group.element.addEventListener(kind, ({ target }) => this.point(group, target.closest(".case")?.entry));
  }

  keys = {
    j: () => this.step(1),
    k: () => this.step(-1),
    J: () => this.step(1, true),
    K: () => this.step(-1, true),
    g: () => this.cursor.group && this.go(this.cursor.group),
    d: () => this.row()?.open && this.cursor.entry && nextDifference(this.row()),
    "/": () => byId("search").focus(),
  };

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target.closest("dialog")) return;
    if (event.target.matches("input:not(#raw), select")) {
      if (!["Enter", "Escape"].includes(event.key)) return;
      event.target.blur();
      this.row()?.firstElementChild.focus({ preventScroll: true });
    } else if (Object.hasOwn(this.keys, event.key)) this.keys[event.key](event);
    else return;
    event.preventDefault();
  }

  row({ group, entry } = this.cursor) {
    return entry ? group.drawn.get(entry) : group?.element;
  }

  step(by, groupsOnly) {
    const rows = this.groups.filter((group) => group.matching.length)
      .flatMap((group) => [{ group }, ...(groupsOnly ? [] : group.matching.map((entry) => ({ group, entry })))]);
    const { group, entry } = this.cursor;
    const next = rows[rows.findIndex((row) => row.group === group && (groupsOnly || row.entry === entry)) + by];
    if (next) this.go(next.group, next.entry);
  }

  /** Open a group or a case, close the one before, and put the cursor there. */
  go(group, entry) {
    if (this.cursor.entry && this.row()) this.row().open = false;
    if (this.cursor.group && this.cursor.group !== group) this.cursor.group.element.open = false;
    this.reveal(group, entry);
    this.point(group, entry);
    this.row().firstElementChild.focus({ preventScroll: true });
    this.row().scrollIntoView({ block: "start" });
  }

  reveal(group, entry) {
    group.element.open = true;
    this.draw(group, Math.max(PAGE, group.matching.indexOf(entry) + 1));
    if (!entry) return;
    group.drawn.get(entry).open = true;
    finishCase(group.drawn.get(entry), entry);
  }

  point(group, entry) {
    document.querySelector(".current")?.classList.remove("current");
    this.cursor = { group, entry };
    this.row()?.classList.add("current");
    this.writeAddress();
    this.onChange();
  }

  draw(group, count = PAGE) {
    if (group.drawn.size >= Math.min(count, group.matching.length)) return;
    group.list.querySelector(":scope > button")?.remove();
    for (const entry of group.matching.slice(group.drawn.size, count)) {
      const shown = Object.assign(entry.element.cloneNode(true), { entry });
      shown.addEventListener("toggle", () => finishCase(shown, entry));
      setDirection(shown.querySelector(".asked"));
      group.drawn.set(entry, shown);
      group.list.append(shown);
    }
    const left = group.matching.length - count;
    if (left > 0) group.list.append(button(`Show more (${counted(left)} left)`, () => this.draw(group, count + PAGE)));
    this.onChange();
  }

  matches(group, entry, { route, check, tag, status, ruling, words }) {
    if (ruling && !hasRuling(entry, ruling)) return false;
    if ((route && entry.route !== route) || (tag && !entry.tags.includes(tag))) return false;
    if (status && !entry.statuses.includes(status)) return false;
    if (check && !(group.checks.length ? group.checks : entry.checks).includes(check)) return false;
    if (!words.length) return true;
    entry.text ??= within(entry.element, "summary, .checks, dd, .call, .output, .user")
      .map((part) => part.textContent).join("\n").toLowerCase();
    return words.every((word) => entry.text.includes(word) || group.title.includes(word));
  }

  filter() {
    const wanted = Object.fromEntries(FILTERS.map((id) => [id, byId(id).value]));
    const filtered = Object.values(wanted).some(Boolean);
    wanted.words = wanted.search.toLowerCase().split(/\s+/).filter(Boolean);
    for (const group of this.groups) group.matching = group.cases.filter((entry) => this.matches(group, entry, wanted));
    const found = new Set(this.groups.flatMap((group) => group.matching)).size;
    for (const group of this.groups) {
      const { element, matching, cases } = group, all = matching.length === cases.length;
      const opened = matching.filter((entry) => group.drawn.get(entry)?.open || this.row() === group.drawn.get(entry) && this.row());
      element.hidden = !matching.length;
      element.querySelector(".size").textContent = (all ? "" : `${number(matching.length)} of `) + counted(cases.length);
      element.querySelector(":scope > .together")?.toggleAttribute("hidden", !all);
      group.list.replaceChildren();
      group.drawn.clear();
      if (filtered && found <= FEW && matching.length) element.open = true;
      if (element.open) this.draw(group);
      for (const entry of element.open ? opened : []) this.reveal(group, entry);
    }
    for (const section of byId("groups").children) section.hidden = !section.querySelector(".group:not([hidden])");
    byId("count").textContent = (filtered ? `${number(found)} of ` : "") + counted(this.cases.length);
    byId("none").hidden = found > 0;
    byId("clear").hidden = !filtered;
    if (this.cursor.group?.matching.length && this.row()) this.row().classList.add("current");
    else this.cursor = {};
    this.onChange();
  }

  writeAddress() {
    const { group, entry } = this.cursor;
    const parts = [...FILTERS.map((id) => [id, byId(id).value]), ["group", this.groups.indexOf(group) + 1], ["case", entry?.id]];
    const hash = `#${new URLSearchParams(parts.filter(([, value]) => value))}`;
    try {
      if (hash !== (location.hash || "#")) history.replaceState(null, "", hash);
    } catch {} // A sandboxed page may not, and Safari limits how often. The view is right all the same.
  }

  readAddress() {
    const address = new URLSearchParams(location.hash.slice(1));
    for (const id of FILTERS) byId(id).value = address.get(id) ?? "";
    this.filter();
    const named = this.groups[address.get("group") - 1], entry = this.cases.find(({ id }) => id === address.get("case"));
    const holds = (group) => (address.has("case") ? group?.matching.includes(entry) : group?.matching.length);
    const group = [named, ...(entry ? this.groups : [])].find(holds);
    byId("gone").hidden = !address.has("case") || Boolean(entry);
    if (group) this.go(group, entry);
    else if (address.size) byId("cases").scrollIntoView();
  }

  /** On paper nothing can be opened, so everything that the filters let through is. */
  unfold() {
    const wasOpen = new Set(within(document, "details[open]"));
    for (const group of this.groups) {
      this.draw(group, Infinity);
      group.drawn.forEach(finishCase);
    }
    for (const details of within(document, "details")) details.open = true;
    addEventListener("afterprint", () => {
      for (const details of within(document, "details")) details.open = wasOpen.has(details);
      this.filter();
    }, { once: true });
  }
}
