// Taking things away: figures as SVG and PNG, tables as text and as a workbook, and text to the clipboard.

const PNG_SCALE = 4, EXCEL_CHARACTERS = 32767;

function save(name, extension, blob) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: `${name.replace(/[^\p{L}\p{N}+]+/gu, "-").slice(0, 100)}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function svgText(picture) {
  const copy = picture.cloneNode(true);
  for (const link of copy.querySelectorAll("a")) link.replaceWith(svg("g", {}, [...link.childNodes]));
  return new XMLSerializer().serializeToString(copy);
}

const saveSvg = (name, picture) => save(name, "svg", new Blob([svgText(picture)], { type: "image/svg+xml" }));

async function savePng(name, picture) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(svgText(picture))}` });
  await image.decode();
  const canvas = html("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => save(name, "png", blob));
}

function copyButton(label, textOf) {
  async function click({ target }) {
    try {
      await navigator.clipboard.writeText(textOf());
      target.textContent = "Copied";
    } catch {
      target.textContent = "The browser does not allow copying";
    }
    setTimeout(() => (target.textContent = label), 2000);
  }
  return html("button", { class: "small copy", "aria-live": "polite", click }, label);
}

// A heading line and then these rows, with every column of the result.
function linesOf(listed) {
  const cell = (name, values, row) =>
    name === "gene_set" ? sets.name[rows.set[row]]
      : name === "genes" ? driversOf(row).map((gene) => genes[gene]).join(";") : values[row];
  return [data.columns.map(([name]) => name), ...listed.map((row) => data.columns.map((column) => cell(...column, row)))];
}

function tsvCell(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return Number.isNaN(value) ? "" : String(value).replace("Infinity", "inf");
  // A spreadsheet would run these as formulas, and may split a line at a comma or a semicolon too.
  const text = value.replace(/([;,\t\r\n])(?=[ "]*(?:=|[+@-][^;,\t]*[(|!]))/g, "$1'").replace(/^(?=\s*[=+@-]|\t)/, "'");
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const tsvOf = (lines) => new Blob(lines.map((line) => `${line.map(tsvCell).join("\t")}\n`), { type: "text/tab-separated-values" });

// Only a workbook can tell a spreadsheet that SEPT2 is text and not a date.
function workbookCell(value) {
  if (typeof value === "boolean") return `<c t="b"><v>${+value}</v></c>`;
  if (Number.isFinite(value)) return `<c><v>${value}</v></c>`;
  if (Number.isNaN(value) || value === "") return "<c/>";
  const whole = String(value).replace(/[\0-\x08\v\f\x0e-\x1f]/g, " ");
  const text = whole.length > EXCEL_CHARACTERS ? `${whole.slice(0, EXCEL_CHARACTERS - 1)}…` : whole;
  return `<c t="inlineStr"><is><t xml:space="preserve">${text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt()};`)}</t></is></c>`;
}

function workbookOf(lines) {
  const schemas = "http://schemas.openxmlformats.org", office = `${schemas}/officeDocument/2006/relationships`;
  const main = `xmlns="${schemas}/spreadsheetml/2006/main"`, type = "application/vnd.openxmlformats-officedocument.spreadsheetml";
  const pointer = (kind, target) => `<Relationships xmlns="${schemas}/package/2006/relationships">` +
    `<Relationship Id="rId1" Type="${office}/${kind}" Target="${target}"/></Relationships>`;
  const cells = lines.map((line, i) => `<row r="${i + 1}">${line.map(workbookCell).join("")}</row>`).join("");
  return zipOf(`${type}.sheet`, {
    "[Content_Types].xml": `<Types xmlns="${schemas}/package/2006/content-types">` +
      '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>' +
      `<Override PartName="/xl/workbook.xml" ContentType="${type}.sheet.main+xml"/>` +
      `<Override PartName="/xl/sheet.xml" ContentType="${type}.worksheet+xml"/></Types>`,
    "_rels/.rels": pointer("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": `<workbook ${main} xmlns:r="${office}"><sheets><sheet name="results" sheetId="1" r:id="rId1"/></sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": pointer("worksheet", "sheet.xml"),
    "xl/sheet.xml": `<worksheet ${main}><sheetData>${cells}</sheetData></worksheet>`,
  });
}

const CRC_STEPS = Uint32Array.from({ length: 256 }, (_, sum) => {
  for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  return sum;
});

// An archive without compression. Its headers are rows of 16-bit fields, of which a 32-bit number takes two.
function zipOf(type, files) {
  const long = (value) => [value & 0xffff, value >>> 16], entries = [], directory = [];
  for (const [path, text] of Object.entries(files)) {
    const [name, bytes] = [path, text].map((part) => new TextEncoder().encode(part));
    const checksum = ~bytes.reduce((sum, byte) => CRC_STEPS[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
    const version = 20, date = 33;
    const about = [version, 0, 0, 0, date, ...long(checksum), ...long(bytes.length), ...long(bytes.length), name.length, 0];
    directory.push(Uint16Array.of(...long(0x02014b50), version, ...about, 0, 0, 0, 0, 0, ...long(new Blob(entries).size)), name);
    entries.push(Uint16Array.of(...long(0x04034b50), ...about), name, bytes);
  }
  const count = Object.keys(files).length, sizes = [directory, entries].flatMap((part) => long(new Blob(part).size));
  return new Blob([...entries, ...directory, Uint16Array.of(...long(0x06054b50), 0, 0, count, count, ...sizes, 0)], { type });
}
