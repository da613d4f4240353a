// Finding sets by the words of their names, and by the genes that drive them.

const LETTER = "[\\p{L}\\p{N}]", GAP = "[^\\p{L}\\p{N}]+";
const searchable = sets.name.map((name, set) => [sets.title[set], name, sets.about[set]].join("\n"));
const genesCalled = grouped(genes.keys(), (gene) => genes[gene].toLowerCase());

// The pattern of these words in this order, with anything between them that is not a letter: "T cell" finds T-cells.
function wording(text, whole) {
  const words = text.match(new RegExp(`${LETTER}+`, "gu"));
  return words && new RegExp(`(?<!${LETTER})${words.join(GAP)}${whole ? `s?(?!${LETTER})` : ""}`, "giu");
}

// A term is whole words or a whole gene. Only if it is neither is it taken for a beginning, as while it is typed.
function termOf(text, wholeOnly = false) {
  const named = genesCalled.get(text.toLowerCase()) ?? [];
  for (const whole of wholeOnly ? [true] : [true, false]) {
    const pattern = wording(text, whole);
    const inName = searchable.map((name) => pattern !== null && name.search(pattern) >= 0);
    if (named.length || inName.includes(true)) return { pattern, inName, named, whole };
  }
  return null;
}

// The query as one phrase if some set has that phrase, and otherwise as terms that must all match.
function searchFor(query) {
  const pieces = [...query.matchAll(/["“]([^"”]+)["”]?|[^\s,;"“”]+/g)].map(([piece, quoted]) => quoted ?? piece);
  const words = pieces.map((piece) => termOf(piece));
  const phrase = words.length > 1 && termOf(query, words.at(-1)?.whole);
  const terms = phrase ? [phrase] : words;
  const driving = (term, row) => term.named.filter((gene) => listAt(rows.drivers, row).includes(gene));
  return {
    matches: (row) => terms.every((term) => term && (term.inName[rows.set[row]] || driving(term, row).length)),
    genesOf: (row) => terms.flatMap((term) => driving(term, row)),
    finds: (text) => terms.some(({ pattern }) => pattern && text.search(pattern) >= 0),
    marked(text) {
      const sources = terms.flatMap(({ pattern }) => pattern?.source ?? []);
      const pieces = sources.length ? text.split(new RegExp(`(${sources.join("|")})`, "iu")) : [text];
      return pieces.map((piece, i) => (i % 2 ? html("mark", {}, piece) : breakable(piece)));
    },
  };
}
