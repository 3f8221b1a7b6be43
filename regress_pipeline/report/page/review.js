// The bar with which a person rules on the case or the group under the cursor.

const WORDS = { same: "same", better: "better", worse: "worse", neither: "both wrong" };
const TONES = { same: "pass", better: "pass", worse: "fail", neither: "undecided" };
const waits = ({ change }) => change?.wanted && !change.now;
const hasRuling = ({ change }, word) => (word === "not reviewed" ? waits({ change }) : WORDS[change?.now?.ruling ?? change?.ruling] === word);

/** Why a typed answer cannot be the right one, as far as a page can tell. `regress review` has the last word. */
function faultIn(typed, { tools, calls, production }) {
  if (!typed) return "Type the right answer, or cancel.";
  const sorted = (_, value) => (value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value);
  const read = (text) => {
    const made = [];
    for (const line of tools.length ? text.split("\n").filter((each) => each.trim()) : []) {
      const [, name, args, end] = line.match(/^\s*([\w.-]+)\((.*?)(\)?)\s*$/) ?? [];
      if (!name || !(end || tools.includes(name))) return [...made, line].join();
      let value;
      try { value = JSON.parse(args); } catch {}
      if (!tools.includes(name)) throw new Error(`${name} is no tool here. The tools are ${tools.join(", ")}.`);
      if (!end || value?.constructor !== Object) throw new Error(`The arguments are not a JSON object. Write ${name}({"name": "value"}), with straight quotes.`);
      made.push(name + JSON.stringify(value, sorted));
    }
    return made.sort().join() || text;
  };
  const equals = (other) => { try { return read(other) === read(typed); } catch {} };
  try { read(typed); } catch (error) { return error.message; }
  if (equals(calls)) return "That is the candidate's own answer. Correct it, or rule Better.";
  if (equals(production)) return "That is production's own answer. Correct it, or rule Worse.";
}

function write(element, text, tone) {
  if (element.textContent !== text) element.textContent = text;
  if (tone !== undefined) element.className = `${element.classList[0]} badge ${tone}`;
}

class Review {
  constructor(data, list, store) {
    Object.assign(this, { list, store });
    list.onChange = store.onChange = () => this.show();
    store.onFault = (message, decision) => {
      if (byId("correction").open) return write(byId("refusal"), message);
      if (byId("fault").textContent) return; // The first says what was lost.
      write(byId("fault"), message);
      write(byId("said"), "");
      if (decision) this.goBack(decision), (byId("note").value = decision.reason);
    };
    for (const control of within(byId("review"), "[data-key]")) {
      const { key, ruling } = control.dataset;
      // A held key must not rule on case after case.
      list.keys[key] = (event) => event.repeat || control.disabled || (control.focus({ preventScroll: true }), control.click());
      if (ruling) control.addEventListener("click", ({ detail }) => detail > 1 || this.rule(ruling)); // Nor a double click.
    }
    byId("next").addEventListener("click", () => this.next());
    byId("undo").addEventListener("click", () => this.undo());
    byId("correct").addEventListener("click", () => this.askForAnswer());
    byId("cancel").addEventListener("click", () => byId("correction").close());
    byId("keep").addEventListener("click", ({ detail }) => detail > 1 || this.correct(byId("right").value.trim()));
    byId("more").addEventListener("click", () => byId("review").classList.toggle("whole"));
    byId("download")?.addEventListener("click", () => {
      const count = store.download(byId("author").value.trim());
      write(byId("said"), `Downloaded ${counted(count, "ruling")}. Next: regress review --apply rulings.jsonl`);
    });
    byId("review").hidden = false;
    store.start();
  }

  /** A group's ruling leaves alone the cases that a person has ruled on, unless that is all of them. */
  targets() {
    const { group, entry } = this.list.cursor;
    const changes = (entry ? [entry] : (group?.matching ?? [])).filter(({ change }) => change);
    const open = changes.filter(({ change }) => !change.now);
    return open.length ? open : changes;
  }

  decision(ruling, right_answer = "") {
    this.time = Math.max(Date.now(), (this.time ?? 0) + 1);
    write(byId("fault"), "");
    return {
      id: `${this.time}-${Math.random().toString(36).slice(2)}`,
      ruling,
      reason: byId("note").value.trim(),
      author: byId("author")?.value.trim(),
      right_answer,
      answers: this.targets().map(({ id, change }) => ({ case: id, key: change.key, answer: change.answer })),
    };
  }

  /** The cursor moves on at once, and comes back if the ruling could not be saved. */
  rule(ruling) {
    const targets = this.targets();
    this.store.save(this.decision(ruling));
    this.moveOn(targets, ruling);
  }

  /** The dialog stays open until its answer has been taken. */
  async correct(typed) {
    const targets = this.targets(), fault = faultIn(typed, targets[0].change);
    write(byId("refusal"), fault ?? "");
    if (fault || !(await this.store.save(this.decision("neither", typed)))) return;
    byId("correction").close();
    this.moveOn(targets, "neither");
  }

  moveOn(targets, ruling) {
    const [{ id, change }] = targets, referee = targets.length === 1 && change.referee ? ` ${change.referee}` : "";
    byId("note").value = "";
    write(byId("said"), `${targets.length === 1 ? id : counted(targets.length)}: ${WORDS[ruling]}.${referee}`);
    this.next();
    this.show();
  }

  /** To the next case of this group that waits for a ruling, or else to the next group that has one. */
  next() {
    const { groups, cursor: { group, entry } } = this.list, here = groups.indexOf(group);
    const following = group?.matching.slice(group.matching.indexOf(entry) + 1).find(waits);
    if (following) return this.list.go(group, following);
    const other = [...groups.slice(here + 1), ...groups.slice(0, here + 1)].find(({ matching }) => matching.some(waits));
    const open = other?.matching.filter(waits);
    if (other) this.list.go(other, open.length > 1 && other.checks.length ? undefined : open[0]);
  }

  /** The cursor goes back at once, so that the next key rules on what was undone. */
  undo() {
    const { answers, ruling } = this.store.decisions.at(-1);
    this.store.undo();
    this.show();
    write(byId("said"), `Undone: ${WORDS[ruling]} for ${answers.length === 1 ? answers[0].case : counted(answers.length)}.`);
    this.goBack({ answers });
  }

  goBack({ answers }) {
    const ids = new Set(answers.map((answer) => answer.case));
    const own = ({ matching }) => matching.filter(({ id }) => ids.has(id));
    const group = [this.list.cursor.group ?? [], this.list.groups].flat().find((each) => own(each).length === ids.size);
    if (group) this.list.go(group, ids.size === 1 ? own(group)[0] : undefined);
  }

  askForAnswer() {
    const [{ element, change }] = this.targets();
    byId("right").value = change.now?.right_answer || change.calls || within(element.querySelector(".candidate"), ".output").at(-1).textContent;
    write(byId("refusal"), "");
    byId("correction").showModal();
  }

  show() {
    const { cases, groups, cursor } = this.list, { verdict, decisions } = this.store, targets = this.targets();
    for (const group of groups) {
      const left = group.cases.filter(waits).length, wanted = group.cases.some(({ change }) => change?.wanted);
      write(group.element.querySelector(".left"), left ? `${number(left)} left` : wanted ? "✓ reviewed" : "");
      group.drawn.forEach((shown, { change }) => change && this.showRuling(shown, change));
    }
    const left = cases.filter(waits).length;
    write(byId("left"), left ? `${number(left)} left` : "Review done");
    write(byId("verdict"), verdict?.verdict.toUpperCase() ?? "deciding…", verdict?.verdict ?? "unknown");
    byId("verdict").title = verdict?.reasons ?? "";
    if (verdict) this.showVerdict(verdict, left);
    write(byId("target"), this.describe(cursor, targets));
    for (const control of within(byId("review"), "[data-ruling]")) control.disabled = !targets.length;
    byId("correct").disabled = targets.length !== 1 || Boolean(targets[0].change.pair);
    for (const control of within(byId("review"), "#undo, #download")) control.disabled = !decisions.length;
  }

  /** The page has one verdict. The server's comes with its figures, and an estimate hides those that it outdates. */
  showVerdict(now, left) {
    const { data, decisions } = this.store, command = now.verdict === "inconclusive" ? "compare" : "gate";
    const step = data.served ? `Stop the server, and run \`regress ${command}\`.` : "Download the sheet.";
    if (now.parts) byId("newer").hidden = now.run === data.run;
    for (const [id, part] of Object.entries(now.run === data.run ? (now.parts ?? {}) : {}))
      if (byId(id).drawn !== part) byId(id).innerHTML = byId(id).drawn = part; // Escaped by the same templates as the page.
    const isEstimate = ![data.verdict, "unknown"].includes(now.verdict), stamp = document.querySelector(".stamp");
    if (!data.served) {
      stamp.ofRun ??= stamp.textContent;
      write(stamp, isEstimate ? `${now.verdict.toUpperCase()} (estimate)` : stamp.ofRun);
      stamp.closest("header").className = `verdict ${isEstimate ? now.verdict : data.verdict}`;
      byId("overview").classList.toggle("outdated", isEstimate);
    }
    document.title = document.title.replace(/^[^:]*/, stamp.textContent);
    write(byId("since"), [!left && decisions.length && `The review is done. ${step}`, now.reasons].filter(Boolean).join(" "));
  }

  describe({ group, entry }, targets) {
    if (!group) return "Choose a group or a case.";
    if (!targets.length) return "No ruling applies here: these replies break a contract, or did not change.";
    if (entry) return `Rule on ${entry.id}`;
    const mixed = group.checks.length && targets.filter(({ causes }) => causes > 1).length;
    return `Rule on ${counted(targets.length)} of this group${mixed ? ` (${number(mixed)} with another cause too)` : ""}`;
  }

  showRuling(shown, { now, person, ruling, referee }) {
    const words = now ? WORDS[now.ruling] : ruling && !person ? "ruled by the referee" : "not reviewed";
    write(shown.querySelector(".state"), words, TONES[now?.ruling] ?? "unknown");
    const says = (word) => `Ruled ${WORDS[word.ruling]} by ${word.by ?? "you"}${word.reason ? `: ${word.reason}` : "."}`;
    const earlier = person && now && person.ruling !== now.ruling ? `At the time of this run: ${says(person)}` : "";
    const right = now?.right_answer && `The right answer: ${now.right_answer}`;
    const lines = now ? [says(now), right, earlier, referee] : [referee && "The referee's reason shows once you have ruled."];
    write(shown.querySelector(".ruling"), lines.filter(Boolean).join("\n"));
  }
}
