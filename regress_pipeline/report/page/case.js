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

function finishCase(shown, entry) {
  if (shown.finished) return;
  shown.finished = true;
  for (const sides of within(shown, ".sides")) {
    const [before, after] = [...sides.children].map((side) => within(side, "[data-pair]"));
    for (const text of before) markWords(text, after.find((other) => other.dataset.pair === text.dataset.pair));
  }
  within(shown, "dd, .output, bdi").forEach(setDirection);
  const tools = make("p", "");
  tools.className = "tools";
  tools.append(Object.assign(make("a", "Link to this case"), { href: `#${new URLSearchParams({ case: entry.id })}` }));
  if (shown.querySelector(".sides mark")) tools.append(button("Next difference (d)", () => nextDifference(shown)));
  const template = within(document, "template.steps").find((t) => t.dataset.route === entry.route);
  shown.append(tools);
  if (template) shown.append(stepsFor(template, shown, entry)); // A refresh has no candidate to mend.
  if (!document.documentElement.classList.contains("printing"))
    for (const side of within(shown, ".sides > div")) {
      const mark = side.querySelector("mark");
      if (mark?.offsetTop > side.clientHeight * 0.8) side.scrollTop = mark.offsetTop - side.clientHeight / 3;
    }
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
