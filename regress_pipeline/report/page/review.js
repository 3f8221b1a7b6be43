// The bar with which a person rules on the case or the group under the cursor.

const WORDS = { same: "same", better: "better", worse: "worse", neither: "both wrong" };
const TONES = { same: "pass", better: "pass", worse: "fail", neither: "undecided" };
const waits = ({ change }) => change?.wanted && !change.now;

function write(element, text, tone) {
  if (element.textContent !== text) element.textContent = text;
  if (tone !== undefined) element.className = `${element.classList[0]} badge ${tone}`;
}

class Review {
  constructor(data, list, store) {
    Object.assign(this, { list, store });
    list.onChange = store.onChange = () => this.show();
    store.onFault = (message, decision) => {
      write(byId("fault"), message);
      write(byId("said"), "");
      if (decision) (this.refused = decision), (byId("note").value ||= decision.reason);
    };
    for (const control of within(byId("review"), "[data-key]")) {
      const { key, ruling } = control.dataset;
      // A held key must not rule on case after case.
      list.keys[key] = (event) => event.repeat || control.disabled || (control.focus({ preventScroll: true }), control.click());
      if (ruling) control.addEventListener("click", () => this.rule(ruling));
    }
    byId("next").addEventListener("click", () => this.next());
    byId("undo").addEventListener("click", () => this.undo());
    byId("correct").addEventListener("click", () => this.askForAnswer());
    byId("cancel").addEventListener("click", () => byId("correction").close());
    byId("keep").addEventListener("click", () => {
      byId("correction").close();
      this.rule("neither", byId("right").value.trim());
    });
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

  rule(ruling, right_answer = "") {
    const targets = this.targets(), [{ id, change }] = targets;
    this.time = Math.max(Date.now(), (this.time ?? 0) + 1);
    write(byId("fault"), "");
    this.store.save({
      id: `${this.time}-${Math.random().toString(36).slice(2)}`,
      ruling,
      reason: byId("note").value.trim(),
      right_answer,
      answers: targets.map(({ id, change }) => ({ case: id, key: change.key, answer: change.answer })),
    });
    byId("note").value = "";
    const referee = targets.length === 1 && change.referee ? ` ${change.referee}` : "";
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
    const { answers, ruling } = this.store.decisions.at(-1), ids = new Set(answers.map((answer) => answer.case));
    this.store.undo();
    this.show();
    write(byId("said"), `Undone: ${WORDS[ruling]} for ${ids.size === 1 ? answers[0].case : counted(ids.size)}.`);
    const own = ({ matching }) => matching.filter(({ id }) => ids.has(id));
    const group = this.list.groups.find((each) => own(each).length === ids.size);
    if (group) this.list.go(group, ids.size === 1 ? own(group)[0] : undefined);
  }

  askForAnswer() {
    const [{ id, element, change }] = this.targets();
    const typed = this.refused?.answers[0].case === id ? this.refused.right_answer : change.now?.right_answer;
    byId("right").value = typed || change.calls || element.querySelector(".candidate .output").textContent;
    byId("correction").showModal();
  }

  show() {
    const { cases, groups, cursor } = this.list, { verdict, decisions } = this.store, targets = this.targets();
    for (const group of groups) {
      const left = group.cases.filter(waits).length, wanted = group.cases.some(({ change }) => change?.wanted);
      write(group.element.querySelector(".left"), left ? `${number(left)} left` : wanted ? "✓ reviewed" : "");
      group.drawn.forEach((shown, { change }) => change && this.showRuling(shown, change));
    }
    write(byId("left"), `${number(cases.filter(waits).length)} left`);
    write(byId("verdict"), verdict?.verdict.toUpperCase() ?? "deciding…", verdict?.verdict ?? "unknown");
    byId("verdict").title = verdict?.reasons ?? "";
    const moved = verdict && (decisions.length || verdict.verdict !== this.store.data.verdict);
    if (verdict) write(byId("since"), moved ? `With the rulings since this run: ${verdict.verdict.toUpperCase()}. ${verdict.reasons}` : "");
    write(byId("target"), this.describe(cursor, targets));
    for (const control of within(byId("review"), "[data-ruling]")) control.disabled = !targets.length;
    byId("correct").disabled = targets.length !== 1 || Boolean(targets[0].change.pair);
    for (const control of within(byId("review"), "#undo, #download")) control.disabled = !decisions.length;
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
