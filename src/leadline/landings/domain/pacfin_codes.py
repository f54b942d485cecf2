"""PacFIN code lists, for exports that omit the columns with actual species and gear groups."""

from leadline.core.tables import normalise_header

_NOMINAL_TO_ACTUAL = """
    ARR1:ARRA ART1:ARTH BCC1:BCAC BGL1:BLGL BLK1:BLCK BLU1:BLUR BMO1:BMOL BNK1:BANK BRW1:BRWN BRZ1:BRNZ
    BSK1:BSKT BSP1:BSPR BYL1:BYEL CBZ1:CBZN CHL1:CHLB CHN1:CHNA CLC1:CLCO CLP1:CLPR CML1:CMEL CNR1:CNRY
    COP1:COPP CWC1:CWCD DBR1:DBRK DVR1:DOVR EGL1:EGLS FLG1:FLAG GBL1:GBLC GPH1:GPHR GRS1:GRAS GSP1:GSPT
    GSR1:GSRK HNY1:HNYC KGL1:KLPG KLP1:KLPR LCD1:LCOD LDB1:LDAB LSP1:LSPN MXR1:MXRF OLV1:OLVE PDB1:PDAB
    PNK1:PNKR POP2:POP PRR1:PRRK PTR1:PTRL QLB1:QLBK RDB1:RDBD REX1:REX REY1:REYE RGL1:RCKG ROS1:ROSY
    RSL1:RSOL RST1:RSTN SBL1:SBLY SCR1:SCOR SDB1:SSDB SFL1:STRY SHP1:SHPD SNS1:SNOS SPK1:SPKL SQR1:SQRS
    SRK1:SRKR SSO1:SSOL SSP1:SSPN STL1:STRK STR1:STAR SWS1:SWSP TGR1:TIGR TRE1:TREE UPOP:POP VRM1:VRML
    WDW1:WDOW YEY1:YEYE YTR1:YTRK
"""
NOMINAL_SPECIES = dict(pair.split(":") for pair in _NOMINAL_TO_ACTUAL.split())
NOMINAL_PREFIX = r"(?i)^nom(\.\s*|inal\s+)"

# Synonyms of each group or species: PacFIN's narrower codes, then common names.
_SYNONYMS = {
    "hkl": (
        *("drl", "hdl", "hlr", "jig", "lgl", "ohl", "pol", "stl", "vhl"),
        *("hookandline", "hookline", "longline", "handline", "setline", "pole"),
    ),
    "pot": ("clp", "cpt", "fpt", "lpt", "opt", "prw", "spt", "pots", "fishpot", "trap", "traps"),
    "grnd": ("groundfish",),
    "sablefish": ("sabl", "blackcod"),
    "sabl": ("sablefish", "blackcod"),
}


def get_synonyms(name: str) -> tuple[str, ...]:
    """Return the normalised `name` of a gear, group or species, followed by its synonyms."""
    return normalise_header(name), *_SYNONYMS.get(normalise_header(name), ())
