// What the reader has chosen. The address holds it, so that a link, Back and reload all lead to the same view.

const DEFAULTS = {
  analysis: "", order: severalMethods ? "shared" : "strongest", fold: data.fold, samples: "",
  search: "", passing: false, themes: false, sort: "pval", set: "", in: "",
};
const state = { ...DEFAULTS };
const parts = [];

// Draw a part of the page whenever these choices change. The other parts stay, and so keep the keyboard's focus.
const drawOn = (choices, draw) => parts.push({ choices, draw });

function drawChanged() {
  for (const control of document.querySelectorAll("[data-choice]")) {
    const property = control.type === "checkbox" ? "checked" : "value", value = state[control.dataset.choice];
    if (control[property] !== value) control[property] = value;
  }
  for (const part of parts) {
    const wanted = JSON.stringify(part.choices.map((choice) => state[choice]));
    if (part.drawn !== wanted) part.draw();
    part.drawn = wanted;
  }
}

function addressOf(choices) {
  const changed = Object.entries(choices).filter(([choice, value]) => value !== DEFAULTS[choice]);
  return `#${new URLSearchParams(changed)}`;
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [choice, usual] of Object.entries(DEFAULTS)) {
    const text = given.get(choice);
    state[choice] = text === null ? usual : typeof usual === "boolean" ? text === "true" : text;
  }
  // A link may come from an earlier report of the same name.
  for (const menu of document.querySelectorAll("select[data-choice]")) {
    const { choice } = menu.dataset;
    if (![...menu.options].some((option) => option.value === state[choice])) state[choice] = DEFAULTS[choice];
  }
  drawChanged();
}

function choose(choices) {
  // Back undoes a search, and not its last letter.
  const typing = "search" in choices && state.search !== "";
  Object.assign(state, choices);
  drawChanged();
  history[typing ? "replaceState" : "pushState"](null, "", addressOf(state));
}

const chosenAnalysis = () => (several ? analyses.find(({ name }) => state.analysis && name === state.analysis) : analyses[0]);
const chosenRows = () => (chosenAnalysis() ? rowsOfAnalysis.get(chosenAnalysis()) ?? [] : allRows);
const placeOf = (row) => ({ set: sets.name[rows.set[row]], in: analysisOf(row).name });
const linkTo = (row) => ({ href: addressOf(placeOf(row)), "data-row": row });
const openRow = () => rowsOfSet.get(sets.name.indexOf(state.set))?.find((row) => !state.in || analysisOf(row).name === state.in);
