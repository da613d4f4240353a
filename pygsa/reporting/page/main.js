// What each control does, and which choices each part of the page follows.

drawOn(["analysis", "order", "fold"], () => {
  overviewLines = FIRST_LINES;
  drawOverview();
});
drawOn(["analysis", "samples"], drawSamples);
drawOn(["analysis", "search", "passing", "themes", "sort"], () => {
  tableLines = PAGE;
  drawTable();
});
drawOn(["set", "in"], enterDetail);

const onClick = (node, act) => node.addEventListener("click", act);
const closeDetail = () => choose({ set: "", in: "" });

for (const control of document.querySelectorAll("[data-choice]")) {
  control.addEventListener(control.type === "search" ? "input" : "change", () =>
    choose({ [control.dataset.choice]: control.type === "checkbox" ? control.checked : control.value }));
}
for (const heading of headings) onClick(heading, () => sortBy(heading.dataset.sort));
onClick(byId("more"), () => drawTable((tableLines *= 4)));
onClick(byId("overview-more"), () => {
  overviewLines *= 2;
  drawOverview();
});
onClick(byId("save-xlsx"), () => save(tableTitle(), "xlsx", workbookOf(linesOf(foundRows()))));
onClick(byId("save-tsv"), () => save(tableTitle(), "tsv", tsvOf(linesOf(foundRows()))));
onClick(byId("close"), closeDetail);
byId("detail").addEventListener("close", ({ target }) => !target.open && state.set && closeDetail());
byId("close").before(copyButton("Copy link", () => location.href));
byId("methods-title").append(" ", copyButton("Copy", () => byId("paragraph").textContent));

onClick(document, (event) => {
  const { target } = event, opener = target.closest("[data-row]"), jump = target.closest("nav a");
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  // These links add to the reader's choices, which following them would wipe from the address.
  if (opener || jump) event.preventDefault();
  if (opener) choose(placeOf(Number(opener.dataset.row)));
  else if (jump) document.querySelector(jump.hash).focus();
  // The panel's content fills it, so a click on the panel itself is a click on its backdrop.
  else if (target === byId("detail")) closeDetail();
});

let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) for (const draw of [drawOverview, drawSamples, drawDetail]) draw();
  drawnWidth = innerWidth;
});
addEventListener("beforeprint", printTable);
addEventListener("afterprint", () => drawTable());
addEventListener("popstate", readAddress);
readAddress();
