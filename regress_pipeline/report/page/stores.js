// Where decisions go: to `regress review`, or else to the browser's storage and from there to a sheet.
// A decision is {id, ruling, reason, right_answer, answers: [{case, key, answer}]}.

class Store {
  decisions = []; // Oldest first. The last can be undone.
  verdict = null;
  onChange = () => {};
  onFault = () => {};

  constructor(data) {
    this.data = data;
    this.changes = data.cases.filter((entry) => entry.change);
    const ruled = this.changes.filter(({ change }) => change.person);
    this.recorded = Object.fromEntries(ruled.map(({ change }) => [change.answer, change.person]));
  }

  /** Give each change the last word of a person on it: what is recorded, and over that these decisions. */
  settle(decisions) {
    const own = new Map(decisions.flatMap((decision) => decision.answers.map(({ answer }) => [answer, decision])));
    for (const { change } of this.changes) change.now = own.get(change.answer) ?? this.recorded[change.answer];
    return own;
  }
}

class ServerStore extends Store {
  unsaved = [];
  tab = (sessionStorage.tab ??= Math.random().toString(36).slice(2)); // Each tab undoes its own decisions.
  requests = Promise.resolve(); // One at a time, so that decisions are recorded in their order.

  start() {
    addEventListener("focus", () => this.send()); // Another tab, a colleague's file or a newer run may have come.
    addEventListener("beforeunload", (event) => this.unsaved.length && event.preventDefault());
    this.settle([]);
    this.send();
  }

  async ask(path, method = "GET", decision) {
    const body = JSON.stringify(decision);
    const response = await fetch(path, { method, body, keepalive: body?.length < 16000 }).catch(() => {
      throw new Error("The server does not answer. Run `regress review` again.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  send(failure, ...request) {
    this.verdict = null;
    let done;
    const last = (this.requests = this.requests.then(async () => {
      done = await (failure ? this.ask(...request) : Promise.resolve())
        .then(() => true, (error) => this.onFault(`${failure}: ${error.message}`, request[2]));
      if (done && this.unsaved.includes(request[2])) for (const { answer } of request[2].answers) this.recorded[answer] = request[2];
      if (!done) this.decisions = this.decisions.filter((decision) => decision !== request[2]);
      this.unsaved = this.unsaved.filter((decision) => decision !== request[2]);
      if (last === this.requests) await this.refresh(last);
      this.settle(this.unsaved);
      this.onChange();
    }));
    return last.then(() => done);
  }

  async refresh(last) {
    const state = await this.ask("state").catch((error) => void this.onFault(error.message));
    if (state) this.recorded = state.recorded;
    if (state && last === this.requests) this.decisions = state.decisions.filter(({ id }) => id.endsWith(this.tab));
    this.decide();
  }

  /** The gate takes a while, so it is asked once at a time, and an answer that is out of date is dropped. */
  async decide() {
    if (this.deciding) return;
    this.deciding = true;
    let asked, verdict;
    while (asked !== this.requests) {
      await (asked = this.requests);
      verdict = await this.ask("verdict").catch((error) => ({ verdict: "unknown", reasons: error.message }));
    }
    [this.deciding, this.verdict] = [false, verdict];
    this.onChange();
  }

  save(decision) {
    decision.id += this.tab;
    this.decisions.push(decision);
    this.unsaved.push(decision);
    this.settle(this.unsaved);
    return this.send("Not saved", "decisions", "POST", decision);
  }

  undo() {
    const last = this.decisions.pop();
    this.unsaved = this.unsaved.filter((decision) => decision !== last);
    for (const { answer } of last.answers) delete this.recorded[answer]; // Until the server says what stands.
    this.settle(this.unsaved);
    this.send("Not undone", `decisions/${encodeURIComponent(last.id)}`, "DELETE");
  }
}

const STORED = "regress-pipeline decision 1 "; // One key for each decision, so that two tabs cannot overwrite each other.
const GAIN = { same: 1, neither: 1, better: 2 }; // In cases, over a change that counts as regressed.

class BrowserStore extends Store {
  unkept = new Map(); // What the browser refused to store.

  start() {
    addEventListener("storage", () => (this.load(), this.onChange()));
    addEventListener("beforeunload", (event) => [...this.unkept.values()].some((d) => !d.downloaded) && event.preventDefault());
    this.load();
    byId("author").value = this.decisions.at(-1)?.author ?? "";
    // A name that is typed late is that of the decisions which have none.
    byId("author").addEventListener("change", ({ target }) => {
      for (const decision of this.decisions) if (!decision.author) this.keep({ ...this.all.get(decision.id), author: target.value.trim() });
      this.load();
    });
  }

  stored() {
    try {
      return Object.keys(localStorage).filter((key) => key.startsWith(STORED)).map((key) => JSON.parse(localStorage[key]));
    } catch {
      return [];
    }
  }

  load() {
    const here = new Set(this.changes.map(({ change }) => change.answer));
    this.all = new Map([...this.stored().map((decision) => [decision.id, decision]), ...this.unkept]);
    // A ruling that this run has is the later word, if our own sheet went out before the run.
    const open = ({ downloaded }, answer) => here.has(answer) && !(this.recorded[answer] && downloaded < this.data.time);
    this.decisions = [...this.all.values()].sort((a, b) => (a.id < b.id ? -1 : 1))
      .map((decision) => ({ ...decision, answers: decision.answers.filter(({ answer }) => open(decision, answer)) }))
      .filter(({ answers }) => answers.length);
    this.own = this.settle(this.decisions);
    this.verdict = this.estimate();
  }

  estimate() {
    const { limits, cases, verdict } = this.data;
    const moved = ({ id, change }, taste) => (change.now ? (GAIN[change.now.ruling] ?? 0) - (taste?.[id] ?? GAIN[change.ruling] ?? 0) : 0);
    const reasons = "This is an estimate. Only `regress gate` decides, once the sheet is applied.";
    if (!this.decisions.length) return { verdict, reasons: "" };
    const each = limits?.map(({ room, case_ids, taste, then }) => (case_ids.reduce((sum, n) => sum + moved(cases[n], taste), room) > -1e-9 ? then : "fail"));
    return { verdict: each ? (["fail", "inconclusive"].find((word) => each.includes(word)) ?? "pass") : "unknown", reasons };
  }

  keep(decision) {
    try {
      localStorage.setItem(STORED + decision.id, JSON.stringify(decision));
      this.unkept.delete(decision.id);
    } catch {
      this.unkept.set(decision.id, decision);
      this.onFault("This browser does not keep your decisions. Download the sheet before you leave the page.");
    }
  }

  save(decision) {
    this.keep(decision);
    this.load();
    return true;
  }

  undo() {
    const { id } = this.decisions.at(-1);
    if (!this.unkept.delete(id)) localStorage.removeItem(STORED + id);
    this.load();
  }

  download(author) {
    const rows = this.changes.filter(({ change }) => this.own.has(change.answer)).map(({ id, change }) => {
      const { ruling, reason, right_answer } = change.now;
      return `${JSON.stringify({ case: id, ruling, reason, right_answer, answer: change.key, author: change.now.author || author })}\n`;
    });
    const href = URL.createObjectURL(new Blob(rows, { type: "application/jsonl" }));
    Object.assign(make("a", ""), { href, download: "rulings.jsonl" }).click();
    for (const { id } of this.decisions) this.keep({ ...this.all.get(id), downloaded: Date.now() });
    return rows.length;
  }
}
