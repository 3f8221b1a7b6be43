"use strict";
// What the other scripts share, and the start.

const byId = (id) => document.getElementById(id);
const within = (element, selector) => [...element.querySelectorAll(selector)];
const make = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
const number = (count) => count.toLocaleString("en");
const counted = (count, noun = "case") => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function button(text, action) {
  const made = Object.assign(make("button", text), { type: "button" });
  made.addEventListener("click", () => action(made));
  return made;
}

// Hidden from the start, the full list costs no layout while a large file loads.
document.documentElement.classList.add("scripted");
addEventListener("DOMContentLoaded", () => {
  if (!byId("data")) return;
  const data = JSON.parse(byId("data").textContent);
  const list = new CaseList(data);
  if (byId("review")) new Review(data, list, data.served ? new ServerStore(data) : new BrowserStore(data));
  list.start();
});
