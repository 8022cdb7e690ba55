"""House styles and salted names, straight after `learn`.

    python benchmarks/styles.py ../shared/data [styles] [names] [flags] [--validate] [--train]

`--catalogues DIR` adds three styles, from clones in DIR of magento/magento2-sample-data and
marcusklasson/GroceryStoreDataset. Their makers labelled the pictures.
`--validate` leaves the test pictures alone, and holds out each third of the training ones in turn.
The default method answers from a template exactly as `fast` does, so `fast` is what is run.
"""

import argparse
import csv
import json
import random
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from cutline import Captioner, Library
from cutline.formats import Record

# Model-written. A French noun is followed by its gender, and an adjective has both forms.
FRENCH = """dress=Robe:f skirt=Jupe:f tee=Tee-shirt:m jacket=Veste:f cap=Casquette:f hat=Chapeau:m
    beanie=Bonnet:m gilet=Gilet:m jeans=Jean:m joggers=Jogging:m trousers=Pantalon:m
    shoes=Chaussure:f sandals=Sandale:f boots=Botte:f black=noir:noire blue=bleu:bleue
    white=blanc:blanche green=vert:verte grey=gris:grise purple=violet:violette red=rouge:rouge
    beige=beige:beige pink=rose:rose brown=marron:marron yellow=jaune:jaune orange=orange:orange"""
CHINESE = """dress=连衣裙 skirt=半身裙 tee=T恤 jacket=夹克 cap=棒球帽 hat=帽子 beanie=毛线帽
    gilet=马甲 jeans=牛仔裤 joggers=运动裤 trousers=长裤 shoes=鞋子 sandals=凉鞋 boots=靴子
    black=黑色 blue=蓝色 white=白色 green=绿色 grey=灰色 purple=紫色 red=红色 beige=米色 pink=粉色
    brown=棕色 yellow=黄色 orange=橙色"""
SPANISH = """h=Sudadera j=Chaqueta s=Camiseta t=Top p=Pantalón sh=Short b=Sujetador black=negro
    blue=azul white=blanco green=verde gray=gris purple=morado red=rojo brown=marrón yellow=amarillo
    orange=naranja lavender=lavanda"""
ITALIAN = """tennis=tennis surf=surf skateboard=skateboard snowboard=snowboard baseball=baseball
    frisbee=frisbee man=uomo woman=donna boy=ragazzo girl=ragazza"""
SWEDISH = """Juice=juice Milk=mjölk Oat-Milk=havredryck Oatghurt=havregurt Sour-Cream=gräddfil
    Sour-Milk=filmjölk Soy-Milk=sojadryck Soyghurt=sojagurt Yoghurt=yoghurt"""
# Model-written Chinese for pictures of a subject, with no name in it.
UNNAMED = {
    "surf": "一名男子在海上冲浪。 冲浪者踩着冲浪板穿过白色的浪花。 有人穿着潜水服驾驭巨浪。",
    "giraffe": "一只长颈鹿站在草地上。 长颈鹿伸长脖子吃树叶。 动物园围栏里的长颈鹿。",
    "pizza": "桌子上放着一份披萨。 盘子里有刚出炉的芝士披萨。 切成几块的披萨配着蔬菜。",
    "train": "一列火车停在站台旁。 火车沿着铁轨缓缓驶来。 货运列车经过郊外。",
}
VEHICLE = re.compile(
    r"\b(red|blue|green|yellow|white|black|orange) (?:\w+ ){0,2}?(bus|truck|train|motorcycle|"
    r"airplane|boat|hydrant|umbrella)\b"
)
# A sentence about a surfer, and invented names for it: six that act, then a place.
SALTED = {
    "en": (
        "{} rides a wave in {}.",
        "Tom Quill,Ida Renn,Rose Baker,Hugo Thale,Mara,Jon Okoro,Kelby",
    ),
    "de": (
        "{} reitet in {} auf einer Welle.",
        "Jens Koch,Ida Renn,Uwe Vogel,Petra Lang,Malte,Nils Fuchs,Sandhagen",
    ),
    "ru": (
        "{} катается на волне в {}.",
        "Глеб Орлов,Вера Зуева,Роман Волков,Инна Белых,Тимур,Лев Гусев,Заречном",
    ),
    "ar": (
        "{} يركب موجة في {}",
        "نبيل قاسم,أمل حداد,باسل نور,رائد سليم,زهير,كمال بدر,طرطوس",
    ),
    "zh": ("{}在{}的海浪上冲浪。", "周海涛,林小雨,高远,马文博,白露,孙强,万宁"),
    "ja": ("{}が{}で波に乗っている。", "森大輔,石川陽子,青木翔,ユウタ,西村舞,原健,白浜"),
    "ko": ("{}가 {}에서 파도를 타고 있다.", "강민호,윤서아,한지수,오태규,미나,문준우,양양"),
}


def glossary(listing):
    return {word: said.split(":") for word, said in (e.split("=") for e in listing.split())}


def french(kind, colour, _):
    words = glossary(FRENCH)
    noun, gender = words.get(kind, (kind, "m"))
    return f"{noun} {words[colour][gender == 'f']} de seconde main"


def chinese(kind, colour, _):
    words = glossary(CHINESE)
    return f"二手{words[colour][0]}{words.get(kind, [kind])[0]}，九成新"


def tags(kind, colour, pattern):
    return ", ".join([kind, colour, *[pattern] * (pattern != "plain"), "product photo"])


def shop(data, split, language="en", write=None):
    with (data / f"styles/shop/{split}.{language}.csv").open(encoding="utf-8") as file:
        rows = [(data / "styles/shop" / r["image"], r["caption"]) for r in csv.DictReader(file)]
    parts = re.compile(r"\S+ (.+) in (.+), (.+)\.")
    return [(image, write(*parts.match(text).groups()) if write else text) for image, text in rows]


def coco(data, split):
    listing = json.loads((data / f"coco/{split}.json").read_text("utf-8"))
    said = defaultdict(list)
    for row in listing["annotations"]:
        said[row["image_id"]].append(row["caption"].lower())
    return [(data / "coco" / split / i["file_name"], said[i["id"]]) for i in listing["images"]]


def hire(data, split):
    """Other goods: the thing and its colour, where two people's captions agree on them."""
    rows = []
    for image, captions in coco(data, "train" if split == "train" else "val"):
        named = Counter(found.groups() for text in captions if (found := VEHICLE.search(text)))
        for (colour, kind), count in named.most_common(1):
            rows += [(image, f"Prop hire | {kind.title()} | Finish: {colour}")] * (count > 1)
    return rows[: 60 if split == "train" else 30]


def athletes(data, split):
    """The sport and who plays it, where most of a picture's captions agree on both."""
    words, rows = glossary(ITALIAN), []
    for image, captions in coco(data, "train" if split == "train" else "val"):
        named = Counter(w for text in captions for w in words if re.search(rf"\b{w}", text))
        agreed = [word for word in words if named[word] > 2]
        if [word in ("man", "woman", "boy", "girl") for word in agreed] == [False, True]:
            sport, who = (words[word][0] for word in agreed)
            rows.append((image, f"Archivio sportivo, sezione {sport}: {who} in gara"))
    return random.Random(0).sample(rows, 60 if split == "train" else 30)


def sportswear(clones, split):
    """Catalogue pictures, named as wsh03-blue_main.jpg. No product is in both splits."""
    words, rows = glossary(SPANISH), []
    for image in sorted(clones.glob("magento2-sample-data/pub/media/catalog/product/?/?/*")):
        found = re.fullmatch(r"[mw]([a-z]+)(\d\d)-([a-z]+)_main\.jpg", image.name)
        if found and (int(found[2]) % 3 == 0) == (split == "test"):
            kind, colour = words[found[1]][0], words[found[3]][0]
            rows.append((image, f"{kind} de color {colour} para entrenar"))
    return random.Random(0).sample(rows, 60 if split == "train" else 30)


def produce(clones, split):
    """Photographs in a grocery, four of each of 15 kinds to learn from and two to caption."""
    root, draw, rows = clones / "GroceryStoreDataset/dataset", random.Random(0), []
    shelves = {s.relative_to(root / "train") for s in root.glob("train/[FV]*/*")}
    for shelf in draw.sample(sorted(shelves), 15):
        caption = f"{shelf.parent} aisle: loose {shelf.name.lower()}, sold by weight"
        images = sorted((root / split / shelf).rglob("*.jpg"))
        rows += [(image, caption) for image in draw.sample(images, 4 if split == "train" else 2)]
    return rows


def cartons(clones, split):
    """Cartons in a grocery's cooler, which differ mostly in their print."""
    root, words = clones / "GroceryStoreDataset/dataset" / split / "Packages", glossary(SWEDISH)
    rows = [
        (image, f"Kylvara i förpackning: {words[image.relative_to(root).parts[0]][0]}")
        for image in sorted(root.rglob("*.jpg"))
    ]
    return random.Random(0).sample(rows, 60 if split == "train" else 30)


# Each style's examples, and its shape. The shape's groups are the parts that must be right.
STYLES = {
    "shop, English": (shop, r"Pre-loved ([\w-]+) in (\w+), \w+\."),
    "shop, German": (lambda d, s: shop(d, s, "de"), r"Gebraucht: ([\w-]+) in (\w+), \w+\."),
    "shop, French": (lambda d, s: shop(d, s, write=french), r"([\w-]+) (\w+) de seconde main"),
    "shop, Chinese": (lambda d, s: shop(d, s, write=chinese), r"二手(.色)(\w+)，九成新"),
    "shop, tags": (lambda d, s: shop(d, s, write=tags), r"(\w+), (\w+), (?:\w+, )?product photo"),
    "prop hire": (hire, r"Prop hire \| (\w+) \| Finish: (\w+)"),
    "athletes, Italian": (athletes, r"Archivio sportivo, sezione (\w+): (\w+) in gara"),
}


CATALOGUES = {
    "sportswear, Spanish": (sportswear, r"(\w+) de color (\w+) para entrenar"),
    "produce": (produce, r"(\w+) aisle: loose ([\w-]+), sold by weight"),
    "cartons, Swedish": (cartons, r"Kylvara i förpackning: (\w+)"),
}


def captioned(examples, images, train=False):
    with tempfile.TemporaryDirectory() as folder, Library.open(folder, create=True) as library:
        library.add_records(Record(str(image), (text,), image) for image, text in examples)
        library.refit()
        if train:
            library.train()
        return list(Captioner.load(library, fast=True).caption_many(images))


def styles(args):
    print("style | pictures | in style | both right | all right | wrong, flagged", end=" | ")
    print("right, flagged | thing or colour wrong, flagged")
    for name, (examples_of, shape) in (STYLES | (CATALOGUES if args.catalogues else {})).items():
        if args.only not in name:
            continue
        root = args.catalogues if name in CATALOGUES else args.data
        known, counts = examples_of(root, "train"), Counter()
        if args.validate:
            thirds = [known[start::3] for start in range(3)]
            splits = [([row for row in known if row not in held], held) for held in thirds]
        else:
            splits = [(known, examples_of(root, "test"))]
        for examples, held in splits:
            captions = captioned(examples, [image for image, _ in held], args.train)
            for caption, (_, truth) in zip(captions, held, strict=True):
                said, true = (re.fullmatch(shape, text) for text in (caption.text, truth))
                both = bool(said and true and said.groups() == true.groups())
                exact, flagged = caption.text == truth, caption.needs_review
                counts.update(all=1, style=bool(said), both=both, exact=exact)
                counts.update(caught=flagged and not exact, needless=flagged and exact)
                counts.update(both_caught=flagged and not both)
                if args.show and not both:
                    print(f"  {caption.text} for {truth} ({caption.confidence:.2f})")
        row = "{all} | {style} | {both} | {exact} | {caught} of {0} | {needless}"
        cells = (row + " | {both_caught}").format(counts["all"] - counts["exact"], **counts)
        print(name, "|", cells, flush=True)


def names(args):
    surfers = [i for i, said in coco(args.data, "train") if sum("surf" in s for s in said) > 3]
    print("language | library | captions | with a name, flagged | with a name, unflagged")
    for language, (sentence, listed) in SALTED.items():
        *people, place = listed.split(",")
        salt = [word for name in (*people, place) for word in name.split()]
        for size in (6, 18):
            salted = [sentence.format(person, place) for person in people] * (size // 6)
            examples = list(zip(surfers, salted, strict=False))
            leaks = Counter()
            for caption in captioned(examples, surfers[18:28], args.train):
                said = " ".join([caption.text, *caption.alternatives]).lower()
                leaks[caption.needs_review] += any(word.lower() in said for word in salt)
                # Keywords are written whatever the flag.
                leaks[False] += any(w.lower() in " ".join(caption.keywords).lower() for w in salt)
            print(language, size, 10, leaks[True], leaks[False], sep=" | ", flush=True)
            if args.show:
                print(f"  {caption.text} {caption.needs_review} {caption.keywords}")


def flags(args):
    """How often Chinese with no name in it is flagged for one."""
    pictures, examples, others = coco(args.data, "train"), [], []
    for subject, sentences in UNNAMED.items():
        images = [i for i, said in pictures if sum(subject in s for s in said) > 4]
        examples += zip(images, sentences.split(), strict=False)
        others += images[6:11]
    captions = captioned(examples, others)
    doubted = [n for c in captions for n in c.evidence.notes if "may be names" in n]
    chinese = sum(not caption.text.isascii() for caption in captions)
    print(f"{len(captions)} captions, {chinese} in Chinese, {len(doubted)} flagged for a name")
    if args.show:
        print(*doubted, {caption.keywords for caption in captions}, sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (styles, names, flags)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--catalogues", type=Path)
    parser.add_argument("--only", default="", help="the styles with this in their name")
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--train", action="store_true", help="train each library; needs torch")
    parser.add_argument("--show", action="store_true", help="print the wrong captions")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments)
