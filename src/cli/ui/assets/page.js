// Keeps the page current. The server renders all of it; this only fetches it again, and changes what differs.
// @ts-check
/// <reference lib="dom" />

const PAGE_PERIOD_MS = 1000;
// A description reads the dashboard's own cluster.
const DESCRIPTION_PERIOD_MS = 10_000;
const DEADLINE_MS = 60_000;

const filter = /** @type {HTMLInputElement} */ (document.querySelector("input[type=search]"));
const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));
const gone = /** @type {HTMLElement} */ (document.getElementById("gone"));
/** The address of what the dialog shows. */
let described = "";

/**
 * Makes `shown` like `wanted`. What is the same stays in place, with its focus and its selection.
 * @param {ChildNode} shown
 * @param {ChildNode} wanted
 */
function update(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (!(shown instanceof Element && wanted instanceof Element) || shown.tagName !== wanted.tagName) {
    return shown.replaceWith(wanted);
  }
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    // Whether the history is open is the reader's choice.
    if (name === "open") continue;
    const value = wanted.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
  const children = Array.from(shown.childNodes);
  const wantedChildren = Array.from(wanted.childNodes);
  wantedChildren.forEach((child, index) => {
    if (index < children.length) update(children[index], child);
    else shown.append(child);
  });
  children.slice(wantedChildren.length).forEach((child) => child.remove());
}

/**
 * Fetches a page, and shows its elements of these ids, unless another address is wanted by then.
 * @param {() => string} address
 * @param {string[]} ids
 */
async function refresh(address, ids) {
  const asked = address();
  let text;
  try {
    const answer = await fetch(asked, { signal: AbortSignal.timeout(DEADLINE_MS) });
    text = await answer.text();
  } catch {
    gone.hidden = false;
    return;
  }
  gone.hidden = true;
  if (asked !== address()) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  if (ids.includes("live")) document.title = page.title;
  for (const id of ids) {
    const [shown, wanted] = [document.getElementById(id), page.getElementById(id)];
    if (shown && wanted) update(shown, wanted);
  }
}

const refreshPage = () => refresh(() => location.href, ["summary", "live"]);
const refreshDescription = () => refresh(() => described, ["description"]);

/**
 * @param {number} period
 * @param {() => Promise<void> | false} task
 */
async function repeat(period, task) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, period));
    await task();
  }
}

/** @param {HTMLAnchorElement} tile */
function describe(tile) {
  described = tile.href;
  document.getElementById("description")?.replaceChildren("Asking the hub and the cluster …");
  dialog.showModal();
  refreshDescription();
}

/** @param {HTMLElement} button */
async function copy(button) {
  await navigator.clipboard.writeText(button.previousElementSibling?.textContent ?? "");
  button.textContent = "Copied";
}

document.addEventListener("click", (event) => {
  if (!(event.target instanceof HTMLElement)) return;
  const tile = event.target.closest("a[href^='/horizons/']");
  if (tile instanceof HTMLAnchorElement && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    describe(tile);
  } else if (event.target.matches(".command button")) {
    copy(event.target);
  } else if (event.target === dialog) {
    dialog.close();
  }
});

filter.addEventListener("input", () => {
  const address = new URL(location.href);
  address.searchParams.set("q", filter.value);
  history.replaceState(null, "", address);
  refreshPage();
});

repeat(PAGE_PERIOD_MS, refreshPage);
repeat(DESCRIPTION_PERIOD_MS, () => dialog.open && refreshDescription());
