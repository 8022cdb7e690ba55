"""What is known of English words before any library is read. All lists are in lower case."""

import gzip
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cutline.text.stopwords import word_set

LEXICON = Path(__file__).parents[1] / "data" / "lexicon.json.gz"


@dataclass(frozen=True)
class Lexicon:
    """Word lists derived by training/tagger.py."""

    common: frozenset[str]  # a dictionary
    everyday: frozenset[str]  # frequent in captions
    phrases: frozenset[str]  # pairs that only look like names: "city+street", "rose+bush"
    names: frozenset[str]  # names even in lower case: "london", "john"
    either: frozenset[str]  # common words that are names too: "baker", "hill"
    surnames: frozenset[str]  # the same, with the rarest: "quill"
    medical: frozenset[str]  # used in clinical captions
    clinical: frozenset[str]  # used hardly anywhere else: "hyperintense"
    anatomical: frozenset[str]  # seldom used elsewhere: "sinus"


@cache
def lexicon() -> Lexicon:
    lists = json.loads(gzip.decompress(LEXICON.read_bytes()))
    return Lexicon(**{name: word_set(listing) for name, listing in lists.items()})


def participles(word: str) -> set[str]:
    """What the -ing form of a word such as "wave" or "waves" could be."""
    stem = re.sub("(?<!s)s$", "", re.sub("ies$", "y", word))
    forms = stem, stem.removesuffix("e"), stem + stem[-1:], re.sub("ie$", "y", stem)
    return {f"{form}ing" for form in forms}


def may_be_verb(word: str) -> bool:
    return not participles(word).isdisjoint(lexicon().common)


def is_clinical(words: list[str]) -> bool:
    """Whether the lower-case words are those of a clinical caption."""
    known = lexicon()
    sure = not (CLINICAL.isdisjoint(words) and known.clinical.isdisjoint(words))
    return sure or len(known.anatomical.intersection(words)) > 1


# Written with capitals, but kinds of thing.
TERMS = word_set(
    """i iv ok tv tvs hdtv dvd dvds cd cds vcr vhs pc pcs lcd led leds oled crt usb usb-c hdmi gps
    suv suvs rv rvs atv atvs bmx utv atm bbq blt dj id hd uhd dslr slr cctv pda cpu gpu ram ssd pcb
    ac dc uv ir rgb pvc abs mdf diy ufo vip ceo mp vr ai qr pdf ui rc sem tem dna rna nmr hvac ppe
    cpr xs xl xxl b&w wi-fi wifi bluetooth internet frisbee frisbees wii wiis wiimote nintendo xbox
    playstation iphone iphones ipad ipod imac macbook kindle lego legos jeep polaroid velcro
    styrofoam thermos jacuzzi segway dumpster ferris teddy christmas xmas halloween easter santa
    claus thanksgiving earth moon sun milky mars jupiter saturn neptune victorian edwardian georgian
    tudor gothic baroque romanesque renaissance deco nouveau doric ionic corinthian roman celtic
    nordic scandinavian mediterranean western oriental arctic alpine american african asian european
    australian british english scottish irish welsh french german italian spanish portuguese dutch
    belgian swiss danish swedish norwegian polish russian greek turkish persian arabic arabian
    egyptian moroccan indian chinese japanese korean thai vietnamese mexican canadian brazilian
    hawaiian latin hispanic caucasian amish christian catholic jewish muslim islamic hindu buddhist
    buddha sikh siamese siberian bengal labrador dalmatian chihuahua doberman rottweiler pomeranian
    holstein caesar dijon parmesan venetian cyrillic devanagari hebrew venn fatsat petri bunsen
    braille doppler"""
)
TERM_PHRASES = word_set(
    """german+shepherd jack+russell great+dane border+collie golden+retriever boston+terrier
    yorkshire+terrier shetland+pony canada+goose canada+geese brussels+sprouts brussel+sprouts
    art+deco art+nouveau milky+way union+jack maine+coon polar+bear chelsea+boots oxford+shirt
    panama+hat adirondack+chair windsor+chair mason+jar emergency+department"""
)
MODALITIES = word_set(
    """ct cts cect ncct hrct mdct cta ctpa mr mri mris mra mrv mrcp ercp pet-ct pet/ct spect cxr
    x-ray x-rays xray ecg ekg eeg dwi adc t1 t2 t1-weighted t2-weighted radiograph ultrasound"""
)
CLINICAL = (MODALITIES - {"mr"}) | word_set(
    """patient patient's lesion lesions fracture fractures tumor tumour cyst lung lungs kidney
    kidneys liver artery lobe lobes rash ulcer swelling abdomen pelvis biopsy"""
)
MEDICAL_FORM = re.compile(
    r"(?:hyper|hypo|intra|extra|peri|para|retro|supra|infra|endo|multi|non|post|osteo|neuro|pneumo"
    r"|lymph|h[ae]+m[ao]|angio|fibro|adeno|myo|cardio|gastro|hepato|broncho|antero|postero)\w{5,}"
    r"|\w{3,}(?:itis|omas?|osis|oses|iasis|ectomy|[os]tomy|oscopy|oscopic|graph[ys]?|graphic|grams?"
    r"|pathy|plasia|plasty|trophy|megaly|a?emia|ectasis|cytes?|cele|genic|echoic|ular|ated|ation)"
    r"|\w{5,}(?:al|ic|ous|form|ary|ive|ed|ior|ity|ion|ence)"
)
# Nouns that make a medical term of a name: "Crohn's disease", "circle of Willis".
EPONYMOUS = word_set(
    """disease syndrome lymphoma sarcoma tumor tumour cyst fracture sign malformation deformity
    diverticulum hernia palsy ulcer lesion node nodes duct canal gland pouch fissure catheter tube
    stain staining view classification type grade score units angle lines triad aneurysm tendon
    ligament"""
)
NAMED_FOR = word_set(
    """circle foramen foramina ampulla sphincter ligament aqueduct vein artery sinus tetralogy pouch
    duct canal"""
)

TITLES = word_set(
    """mr mrs ms mx sir dame lord madame mme herr frau dr prof rev reverend fr gov sen cllr capt sgt
    lt cpl pvt adm cmdr insp hms uss rms"""
)
ROLES = word_set(
    """mayor mayoress president governor senator minister chancellor councillor councilor councilman
    councilwoman alderman congressman congresswoman ambassador secretary chairman chairwoman
    director manager founder owner king queen prince princess duke duchess emperor pope bishop
    archbishop pastor rabbi imam judge sheriff officer constable inspector detective chief captain
    sergeant lieutenant colonel admiral commander corporal doctor nurse professor teacher headmaster
    headmistress principal coach chef artist author actor actress singer photographer architect
    engineer farmer firefighter volunteer student striker goalkeeper pitcher skipper"""
)
# The word that says what a name is the name of: "Baker Street", "Lake Orin", "HMS Valiant".
HEADS = word_set(
    """street st road rd avenue ave lane boulevard blvd drive highway square plaza park gardens
    bridge tower castle palace abbey cathedral church chapel temple mosque monument memorial museum
    gallery library theatre theater cinema hall house manor cottage hotel inn pub cafe café
    restaurant bakery winery brewery market mall store shop mill factory works colliery mine farm
    ranch school academy college university institute hospital clinic infirmary center centre
    stadium arena station airport harbour harbor port pier quay wharf dock docks dam lighthouse zoo
    cemetery river creek canal lake loch reservoir bay beach island isle mount mt mountain hill
    valley canyon falls forest woods ocean sea desert county village town city festival fair parade
    marathon championship tournament band orchestra choir club team fc united rovers council
    committee society association foundation department brigade regiment bank company co inc ltd llc
    corp corporation sons airlines airways railway railroad hms uss rms ss mv"""
)
PARTICLES = word_set("van von der den de del della di da dos du la le el al bin ibn ter ten zu y")
# Common words that people and pets are called by.
GIVEN = word_set(
    """bandit biscuit buddy buster coco fluffy lucky mittens patches pepper rex rover scout shadow
    smokey snowball sparky spike spot whiskers
    amber angel april art ash august auburn autumn basil bill bob brook bud buck carol chase
    cherry chip chuck clay cliff crystal daisy dale dawn dean don drew duke earl ebony faith fern
    flora frank gene ginger glen grace grant hazel heath heather holly hope hunter iris ivy jack
    jade jasmine jay jean jewel jimmy joy june ken kit lance laurel lily mark mason matt max may
    melody miles misty myrtle nick norm olive opal pat patty pearl penny pierce poppy ray reed rich
    rob robin rocky rod rose rosemary rowan ruby rusty sage sally sandy scarlet skip sky summer sue
    victor viola violet wade will willow woody wren"""
)
ANIMALS = word_set("dog cat puppy kitten horse pony parrot rabbit goat cow pig terrier spaniel")
LOCATIVES = word_set(
    """in at near from on outside inside off across through throughout around over above along into
    within toward towards past down up via between aboard onto under below beneath"""
)
NAMING = word_set("named called nicknamed christened dubbed titled entitled aka")
PICTURE_WORDS = word_set(
    """photo photos photograph picture image images shot view scene snapshot print slide scan figure
    panel detail archive archives file stock studio product catalog catalogue collection item
    listing notes record exhibit caption description findings"""
)
