"""What to call a gene set in a figure or a report."""

import re
from collections.abc import Iterable

_ACCESSION = re.compile(r"[A-Za-z-]*[:_]?\d+")
_NO_TEXT = re.compile(r"|na|n/a|none|null|https?://.*", re.IGNORECASE)
# MSigDB writes the name of each collection in front of its sets' names, and all of it in capitals.
_MSIGDB = re.compile(r"(HALLMARK|REACTOME|KEGG_MEDICUS|KEGG|GOBP|GOCC|GOMF|GO|WP|PID|BIOCARTA|HP)_([A-Z0-9_]*[A-Z]\w*)")
# Some exports of Reactome put the number of a pathway in front of its name.
_NUMBERED = re.compile(r"\d{5,}_([A-Za-z]\S*)")

# A short word in such a name is most often a gene or an abbreviation, and a long one is not. These are the exceptions.
_SHORT_WORDS = """
    acid acyl acts age aged air amid an and anti are arm as at axis axon band base beta bile bind birt blue body bond
    bone box bud by cage cap cell coat cold cone core cup cut cyst dark de diet disc down drug dual duct ear edge egg
    end ends exit exon eye face fast fat fate feet fine flow foam fold foot for fork form free from gain gap gas gate
    gene germ gut hair hand head heat heme high hip host hub in into ion ions iron is its jaw junk keto kill knee late
    leaf left leg lens life like limb line link lip lobe long loop loss low lung male mass mast milk mode mono neck
    nail near new node non nose novo of off oil on one only open or oral out over pain pair para part peri plus pole
    poly pool pore post pre pro pump rate red ring rod role root sac salt self sex side site size skin slow soft stem
    step stop tail term the thin to toe tone tree tube two type unit up upon urea uric use vein very via wall wave
    with yolk zeta zinc zone
"""
_LONG_NAMES = """
    ampar bmal crebbp ctla errfi fceri fcgamma mapks nfkappab nmdar pdgfr pdgfra pdgfrb ppara ppard pparg rhobtb
    srebf srebp vegfa vegfr wasps
"""
_SPELLED = """
    ATPase ATPases CoA GPCRs GTPase GTPases Golgi Hedgehog Hippo Notch RNAs Wnt cAMP cGMP mRNA mRNAs mTOR mTORC1
    miRNA ncRNA p38 p53 piRNA rRNA siRNA snRNA snRNP snoRNA tRNA
"""
_SPELLINGS = {word.upper(): word for word in [*_SHORT_WORDS.split(), *_LONG_NAMES.upper().split(), *_SPELLED.split()]}
_SPELLINGS["DN"] = "down"
_WORD = re.compile(r"(?=.*[AEIOUY])[A-Z]{5,}")


def says_something(description: str) -> bool:
    """Whether a description is more than a filler or a web address."""
    return not _NO_TEXT.fullmatch(description.strip())


def title_of(name: str, description: str) -> str:
    """An accession such as GO:0006915 gives way to its description, and HALLMARK_DNA_REPAIR reads "DNA repair"."""
    if _ACCESSION.fullmatch(name) and says_something(description):
        return description
    if found := _NUMBERED.fullmatch(name):
        return found[1].replace("_", " ")
    if not (found := _MSIGDB.fullmatch(name)):
        return name
    first, *others = (_SPELLINGS.get(w, w.lower() if _WORD.fullmatch(w) else w) for w in found[2].split("_"))
    return " ".join([first.capitalize() if first.isalpha() and first.islower() else first, *others])


def titles_of(names: Iterable[str], descriptions: Iterable[str]) -> list[str]:
    """A title for each. Where the sets come from several of MSigDB's collections, each also names its own."""
    pairs = list(zip(names, descriptions, strict=True))
    titles = {pair: title_of(*pair) for pair in dict.fromkeys(pairs)}
    collections = {pair: found[1] for pair in titles if (found := _MSIGDB.fullmatch(pair[0]))}
    if len(set(collections.values())) > 1:
        titles |= {pair: f"{titles[pair]} ({collection})" for pair, collection in collections.items()}
    return [titles[pair] for pair in pairs]
