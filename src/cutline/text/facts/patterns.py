"""Facts that their form gives away: dates, measurements, references, credits and sides.

Every repeat is bounded or ends at the next word, so matching takes linear time.
"""

import re
from collections.abc import Iterator
from functools import cache

from cutline.text.facts.word import Kind
from cutline.text.stopwords import word_set


def _any(listing: str) -> str:
    return f"(?:{'|'.join(sorted(listing.split(), key=len, reverse=True))})"


_MONTHS = "january february april june july september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday yesterday today tonight tomorrow"
_PERIODS = "minute minutes hour hours day days week weeks month months year years decade decades"
_SPELT_UNITS = """inch inches mile miles metre metres centimetre centimetres centimeter centimeters
    millimetre millimetres millimeter millimeters kilometre kilometres kilometer kilometers gram
    grams kilo kilos kilogram kilograms ounce ounces ton tons tonne tonnes litre litres liter liters
    gallon gallons acre acres hectare hectares degree degrees percent dollar dollars euro euros
    cents knots volt volts watt watts carat cm mm km kg ml"""
_LOOSE_UNITS = "foot feet yard yards meter meters pound pounds"  # "two feet" may be a pair of them
_CREDITS = "courtesy copyright credit credits source reproduced reprinted adapted"

_FIGURE_WORDS = word_set(
    f"""{_MONTHS} {_DAYS} {_PERIODS} {_SPELT_UNITS} {_LOOSE_UNITS} march may august century clock
    o'clock aged age nineteen eighteen thousand last twenties thirties forties fifties sixties
    seventies eighties nineties pod"""
)
_SIDE_WORDS = word_set("left right leftward rightward rt lt l r")
# A caption without digits or marks can match a pattern only if it has one of these words.
TRIGGERS = _FIGURE_WORDS | _SIDE_WORDS | word_set(f"{_CREDITS} figure fig panel")

_SMALL = _any(
    """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand million"""
)
_SPELT = rf"(?:(?:a[ ])?{_SMALL}(?:[- ](?:and[ ])?{_SMALL}){{0,4}}(?:[ ]and[ ]a[ ]half)?)"
_DIGITS = r"(?:\d{1,9}(?:[.,/]\d{1,9}){0,3}[½¼¾]?(?:[ ]\d/\d)?|\.\d{1,9}|[½¼¾])"
_NUMBER = rf"(?:{_DIGITS}|{_SPELT})"
_ORDINAL = (
    r"(?:\d{1,3}(?:st|nd|rd|th)|(?:twenty[- ]|thirty[- ])?(?:first|second|third|"
    r"(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|\w{3,5}teen|twentie|thirtie)th))"
)
_ABOUT = (
    r"(?:(?:about|approximately|approx\.?|around|roughly|nearly|almost|over|under|up to|at least"
    r"|(?:more|less|greater) than|just|only) |[~<>≈≤≥±] ?){0,2}"
)
_MONTH = (
    rf"(?:{_any(_MONTHS)}|march|may|august|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?)"
)
_DAY = rf"(?:{_ORDINAL}|[0-3]?\d(?!\d))"
_YEAR = (
    r"(?:(?:1\d|20)\d\d(?:\s?[-–/]\s?\d{2,4})?(?!\d)|['’]\d\d"
    rf"|(?:nineteen|eighteen|two[ ]thousand(?:[ ]and)?)(?:[- ]{_SMALL}){{1,2}})"
)
_ERA = r"(?:the[ ])?(?:(?:early|mid|late)[- ])?"
_DECADE = _any("twenties thirties forties fifties sixties seventies eighties nineties")
_DATE = rf"""(?:(?:circa|ca?\.?|about|around|approximately)[ ]?(?=\d{{4}}))?(?:
    \d{{4}}[-/.]\d\d?[-/.]\d\d?(?:T[\d:]{{5,8}}Z?)?
  | \d\d?[-/.](?:\d\d?|{_MONTH}|[ivx]{{1,4}})[-/.]\d{{2,4}}
  | (?:the[ ])?{_DAY}(?:[ ]?(?:[-–]|to|and)[ ]?{_DAY})?
        \.?[ ]?(?:of[ ])?{_MONTH}(?:,?[ ]?{_YEAR})?
  | {_MONTH}[ ](?:the[ ])?{_DAY}(?:[-–]{_DAY})?(?:,?[ ]{_YEAR})?
  | {_ERA}(?:{_MONTH}|spring|summer|autumn|fall|winter|easter|christmas|(?<=the[ ])year)
        (?:,|[ ]of)?[ -]{_YEAR}
  | {_ERA}(?:(?:1\d|20)\d0['’]?s|['’]?\d0['’]?s|{_DECADE})(?:-era)?
  | {_ERA}{_ORDINAL}[- ]century | \d{{1,4}}[ ]?(?:BCE?|(?-i:AD|CE)) | (?-i:AD)[ ]\d{{1,4}}
  | {_ERA}(?:the[ ]year[ ])?{_YEAR}(?:-era)?
  | (?:(?:last|next|this|early|late|mid)[- ])?(?:{_any(_MONTHS + " " + _DAYS)})(?:['’]s)?
        (?:[ ](?:morning|afternoon|evening|night))?
  | (?:(?<=\bin[ ])|(?<=since[ ])|(?<=until[ ])|(?<=during[ ])|(?:last|next|early|late|mid)[- ])
        (?:march|may|august)
  | (?<!the[ ])last[ ](?:night|week|weekend|month|year|spring|summer|autumn|winter)
  | \d\d?(?:[:.]\d\d){{0,2}}[ ]?(?:[ap]\.m\.?|[ap]m\b)(?:[ ](?-i:[A-Z]{{1,2}}[SDM]T|GMT|UTC))?
  | \d\d?[:h]\d\d(?::\d\d)?(?:[ ](?:hrs|hours|GMT|UTC))? | {_NUMBER}[ ]o['’ ]?clock
  | (?:(?:post-?operative|post-?op|hospital|illness)[ ])?(?:day|week|month)[ ]\d{{1,3}}
  | pod[ ]?\#?\d\d?
  | (?:the[ ])?{_ORDINAL}[ ](?:post-?operative[ ]|hospital[ ])?(?:day|week|month|year)
)"""

_UNIT = (
    r"(?:(?:in|ft|oz|lbs?)\.(?= (?-i:[a-z]))"
    rf"|(?:sq\.? |square |cubic |fl\.? )?(?:{_any(f'{_SPELT_UNITS} {_LOOSE_UNITS} {_PERIODS}')}"
    r"|[cmkµμun]?m[23²³]?|[mkµμ]?g|mcg|[mdc]?l|cc|ft|yds?|mi|lbs?|oz|qt|gal|mph|kph|hu|mmhg|bpm|psi"
    r"|[kmgt]b|[kmg]?hz|[km]?[wv]|mah|hp|mp|gy|iu|mmol|kcal|tesla|microns?|ms|secs?|seconds|mins?"
    r"|h|hrs?|wks?|mos?|yrs?|per cent|pence|(?-i:T)|in(?=[.,;)]| ?[x×]|$))"
    r"(?:/\w{1,4}| per \w{1,8})?(?:\b|(?=x\d))|%|°(?: ?[cfnsew]\b)?|[€£]|(?<=\d)(?:in\b|[\"″′]"
    r"(?= ?[x×\w])))"
)
_DIMENSION = (
    r"(?:[- ](?:long|tall|high|wide|deep|thick|across|away|apart|later|ago|earlier|previously"
    r"|celsius|fahrenheit|sized?|in (?:\w{1,16} (?:and \w{1,16} )?){0,2}?"
    r"(?:diameter|size|length|width|height|depth|thickness|dimensions?|extent)))"
)
_BY = r"(?: ?(?:[-–x×*±]|by|to) ?)"
_AMOUNT = (
    rf"{_ABOUT}(?:(?:{_DIGITS}(?: ?{_UNIT})?{_BY}){{0,3}}{_DIGITS}[- ]?{_UNIT}"
    rf"(?: \d\d? ?(?:in|inches|oz)\b)?{_DIMENSION}?"
    rf"|(?:{_SPELT}(?: to | or ))?{_SPELT}[- ](?:{_any(f'{_SPELT_UNITS} {_PERIODS}')}\b"
    rf"{_DIMENSION}?"
    rf"|{_any(_LOOSE_UNITS)}(?:{_DIMENSION}|(?= (?:of|above|below|from)\b))|(?<=-)(?:foot|pound"
    rf"|meter)\b)"
    rf"|{_DIGITS}(?: ?[x×] ?{_DIGITS}){{1,2}}(?<!4x4)|[$€£¥₹] ?{_DIGITS}(?:k|m| [mb]illion)?"
    rf"|(?:hu|units?) ?= ?(?:- ?)?{_DIGITS}|x{_DIGITS} ?[cm]m"
    rf"|(?:size|suv ?max(?: of)?) ?=? ?{_DIGITS}|\d['′] ?\d\d?[\"″]?"
    rf"|(?<!\d\.)\d{{1,9}}\.\d{{1,9}}(?![.]?\d)"
    rf"|\d{{1,4}}x)"
)
_AGE = (
    rf"{_ABOUT}{_NUMBER}[- ]{{0,2}}(?:(?:year|yr|month|week|day)s?[- ]{{1,2}}(?:olds?|of age)"
    rf"|y/?o|y\.o\.?)"
    r"|\d{1,3}(?:st|nd|rd|th)(?= birthday| anniversary| annual)"
    rf"|(?:the )?age[ds]?:? (?:of )?{_NUMBER}(?:{_BY}{_NUMBER})?(?: years| months)?"
    rf"|in (?:his|her|their) (?:(?:early|mid|late)[- ])?(?:\d0['’]?s|{_DECADE})"
)
_CODE = r"(?:[a-z]{0,6}[-./]?\d\w{0,12}(?:[-./:]\w{1,12}){0,6})"
_NUMBERED = (
    r"(?:(?:catalog(?:ue)?|cat|accession|acc|inventory|inv|ref|reference|serial|item|lot|sku|model"
    r"|negative|neg|plate|id|mrn|isbn|case|patient|series|slice|room|platform|gate|route|flight"
    r"|specimen|style|part|order|batch|box|folder)\b\.?:? ?)"
)
_CATALOGUE = (
    rf"{_NUMBERED}?(?:(?:no|nr)\. ?|(?:the )?(?:numbers?|numbered|code):? |[#№] ?){_CODE}"
    rf"|{_NUMBERED}(?:no )?{_CODE}"
    r"|(?:https?://|www\.)[^\s)]{1,200}(?<![.,])|[\w.+-]{0,64}@\w[\w.]{0,64}(?<!\.)|#\w{1,64}"
    r"|[\w-]{1,64}\.(?:com|org|net|jpe?g|png|tiff?)"
)
_LONG_NUMBER = (
    r"(?=[\w./-]{0,24}?(?:\d{3}|\d\d[a-z]{1,2}[-/]?\d|[a-z]{2}-\d\d(?<!covid-19)))\w{1,24}"
    r"(?:[-./,]\w{1,24}){0,6}"
)
_LETTERS = r"(?:[a-h]\d?(?:(?: ?[-–,&] ?| and |, and )[a-h]\d?){0,7})"
_REFERENCE = (
    r"(?:(?:see|as in|as shown in) )?(?:(?:fig(?:ure)?s?|images?|table|abb)\.? ?#?\d{1,3}"
    r"(?:\.\d\d?)?"
    rf"(?:{_LETTERS}|(?: ?[-,&] ?| and | of )\d\d?[a-h]?)?(?! ?{_UNIT})"
    rf"|(?:fig(?:ure)?s?\.?|panels?|images?) (?-i:(?=[A-H]\b)|(?=[b-h]\b)|(?=a[.:,)])){_LETTERS})"
)
_PANEL = (
    rf"[(\[] ?(?:{_LETTERS}|\d\d?|[ivx]{{1,3}}) ?[)\]]"
    r"|(?:^|(?<=[.;:] ))(?:(?:from )?left to right|(?:clockwise )?from (?:the |top )?left)[,:]"
    rf"|(?:^|(?<=[.;:] )){_LETTERS}(?:\)|[.:,](?= (?-i:[A-Z]))|:)"
)
# A credit runs to the end of its sentence or bracket; a full stop after an initial is no end.
_REST = r"(?:[^.()\[\]\n]|\.(?=\w)|(?<=\b\w)\.|(?<=\b[dm]r)\.|(?<=\bst)\.){1,160}"
_APART = r"(?:(?<=[.,;|(\[—–-] )|(?<=[(\[]))"
_MEDIUM = r"(?:(?:staff |file )?(?:photo(?:graph)?s?|foto|pictures?|images?|illustration) )"
_CREDIT = (
    rf"(?:©|\(c\)(?= \d{{4}})|copyright\b|{_MEDIUM}?(?:courtesy(?: of\b|:| (?-i:(?=[A-Z])))"
    rf"|credits?:)"
    rf"|all rights reserve|(?:reproduced|reprinted|adapted|used) (?:from|with permission)"
    rf"|{_APART}(?:(?:{_MEDIUM}|photographed |taken )(?:by|via)\b|(?:photo(?:graph|grapher)?|foto"
    rf"|picture|source):"
    rf"|(?-i:[A-Z]\w{{1,12}} Photo/))){_REST}"
    r"|(?-i:[A-Z][\w ]{1,40}/ ?(?:Getty Images|Reuters|REUTERS|AFP|AP|EPA|Alamy|Shutterstock))"
)
_ONE_SIDE = (
    r"(?:left|right|[lr]t\b\.?"
    r"|(?-i:[LR]\.?(?=[- ][A-Za-z]{3})|[LR](?= ?> ?[LR]\b)|(?:(?<=>)|(?<=> )|(?<=the ))[LR]\b))"
)
_SIDED_ABBREVIATIONS = {
    f"{side[0].upper()}{short}": f"{side} {part}"
    for side in ("left", "right")
    for short, part in (
        *(("UL", "upper lobe"), ("ML", "middle lobe"), ("LL", "lower lobe")),
        *(("UQ", "upper quadrant"), ("LQ", "lower quadrant"), ("PA", "pulmonary artery")),
    )
}
_SIDE = (
    rf"{_ONE_SIDE}(?:(?:[- ](?:and|or|to|(?:greater|more|worse|larger) than)[- ]| ?[>/] ?)"
    rf"(?:the )?{_ONE_SIDE})?(?:[- ]sided|wards?|(?:-hand)? sides?\b|-(?=\w))?(?! angle| in place"
    rf"| untreated)"
)
_BODY_PART = _any(
    """arm forearm elbow wrist hand thumb finger shoulder hip thigh leg knee shin calf ankle foot
    heel toe eye eyelid ear cheek jaw breast chest flank groin"""
)
_SIDE_OF_BODY = (
    rf"(?<!his )(?<!her )(?<!its )(?<!their )(?<!'s )(?:left|right)(?= (?:upper |lower )?"
    rf"{_BODY_PART}\b(?! side| corner| lane))"
)
_UNSPACED = (
    r"(?:\d{1,4}[年月日時时分歳岁년월일]){1,5}[にの]?"
    r"|\d{1,9}(?:\.\d{1,9})?(?:センチ|メートル|厘米|毫米|公里|米|円|元)の?"
)


@cache
def _compiled() -> list[tuple[Kind, re.Pattern[str], str]]:
    """In order of precedence, each with the condition on which it is tried."""

    def whole(pattern: str, flags: int = 0) -> re.Pattern[str]:
        ends = r"(?:(?!\w)|(?<!\w))"
        return re.compile(rf"(?<!\w)(?<!\w[-/])(?:{pattern}){ends}", re.IGNORECASE | flags)

    return [
        (Kind.ASIDE, whole(_CREDIT), "always"),
        (Kind.ASIDE, re.compile(_UNSPACED), "digits"),
        (Kind.LABEL, whole(_REFERENCE), "always"),
        (Kind.ASIDE, re.compile(rf"(?<!\w)(?:{_PANEL})", re.IGNORECASE), "always"),
        (Kind.AGE, whole(_AGE), "figures"),
        (Kind.LABEL, whole(_CATALOGUE), "always"),
        (Kind.AMOUNT, whole(_AMOUNT), "figures"),
        (Kind.DATE, whole(_DATE, re.VERBOSE), "figures"),
        (Kind.LABEL, whole(_LONG_NUMBER), "digits"),
        (Kind.SIDE, whole(_SIDE), "clinical"),
        (Kind.SIDE, whole(_SIDE_OF_BODY), "sides"),
    ]


def with_sides_spelt(text: str) -> str:
    """ "RLL" as "right lower lobe", so that the side can be left out and the rest kept."""
    return re.sub(r"\b[LR][A-Z]{2}\b", lambda m: _SIDED_ABBREVIATIONS.get(m[0], m[0]), text)


def stated_facts(text: str, clinical: bool) -> Iterator[tuple[int, int, Kind]]:
    """Start, end and kind of each fact. They do not overlap."""
    parts = set(re.findall(r"[a-z]+|(?<![a-z\d])[\d½¼¾]", text.lower()))  # not the 2 of "T2"
    sides = not _SIDE_WORDS.isdisjoint(parts)
    tried = {
        "always": True,
        "digits": any(map(str.isdigit, text)),
        "figures": any(map(str.isnumeric, parts)) or not _FIGURE_WORDS.isdisjoint(parts),
        "sides": sides,
        "clinical": sides and clinical,
    }
    taken = bytearray(len(text))
    for kind, pattern, condition in _compiled():
        for match in pattern.finditer(text) if tried[condition] else ():
            start, end = match.span()
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                yield start, end, kind
