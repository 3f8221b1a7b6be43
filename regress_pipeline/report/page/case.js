// What a case gains when it is opened: marked words, and commands that can be copied.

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

/** Anew from what was typed, so that the switch to raw text can call it again. */
function drawTexts(shown, { quotes }) {
  for (const text of within(shown, ".output, .spoken, .call bdi")) {
    text.typed ??= text.textContent;
    const isProse = !(byId("raw").checked || text.matches("bdi") || isJson(text.typed));
    text.classList.toggle("prose", isProse);
    if (isProse) drawProse(text, text.typed);
    else text.textContent = text.typed;
  }
  for (const sides of within(shown, ".sides")) {
    const [before, after] = [...sides.children];
    markWords(within(before, ".output"), within(after, ".output"), quotes);
    for (const text of within(after, ".call > div bdi")) {
      const other = within(before, "[data-pair]").find(({ dataset }) => dataset.pair === text.dataset.pair);
      if (other || quotes.length) markWords([other ?? text.cloneNode(true)], [text], quotes);
    }
  }
  within(shown, "dd, .output, .user, bdi").forEach(setDirection);
}

function finishCase(shown, entry) {
  if (shown.finished) return;
  shown.finished = true;
  drawTexts(shown, entry);
  const tools = make("p", "");
  tools.className = "tools";
  tools.append(Object.assign(make("a", "Link to this case"), { href: `#${new URLSearchParams({ case: entry.id })}` }));
  if (shown.querySelector(".sides mark")) tools.append(button("Next difference (d)", () => nextDifference(shown)));
  const template = within(document, "template.steps").find((t) => t.dataset.route === entry.route);
  shown.append(tools);
  if (template) shown.append(stepsFor(template, shown, entry)); // A refresh has no candidate to mend.
}

function stepsFor(template, shown, entry) {
  const steps = template.content.cloneNode(true);
  for (const name of ["accept", "show"]) {
    const text = steps.querySelector(`.${name}`);
    if (shown.dataset[name]) text.textContent = shown.dataset[name];
    else text.closest(".step").remove();
  }
  if (!entry.statuses.some((status) => ["regressed", "advisory"].includes(status))) steps.querySelector(".mend").remove();
  addCopyButtons(steps);
  return steps;
}

function nextDifference(shown) {
  shown.difference = (shown.difference ?? -1) + 1;
  shown.querySelectorAll("mark.here").forEach((mark) => mark.classList.remove("here"));
  const sides = [...shown.querySelector(".sides").children].map((side) => within(side, "mark"));
  const place = shown.difference % Math.max(...sides.map((marks) => marks.length));
  for (const mark of sides.flatMap((marks) => marks[place] ?? [])) {
    mark.classList.add("here");
    mark.scrollIntoView({ block: "center" });
  }
}
