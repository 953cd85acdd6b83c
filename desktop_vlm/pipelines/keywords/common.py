"""Which keywords of our vocabulary are true of many photos, and which of few. Model-written.

SigLIP 2 knows how well a word fits, and not how rare its thing is: to it any gilded temple may be Angkor Wat.
"""

# Branches whose words are the most often guessed from a likeness, and wrong.
UNLIKELY = frozenset({"landmarks", "at work", "daily life"})

COMMON = frozenset(
    """person, man, woman, child, group of people, crowd, couple, hand, smile, beard, dog, cat, horse, cow, sheep, bird
    tree, palm tree, flower, grass, bush, foliage, autumn leaves, moss, potted plant, tree trunk, branch
    sky, blue sky, clouds, sunset, night, snow, fog, rain, autumn, winter, shadow, reflection, silhouette
    water, sea, lake, river, waves, beach, sand, rocks, mountain, hill, valley, cliff, field, forest, desert, underwater
    city, skyline, street, road, sidewalk, path, parking lot, park, garden, railway tracks, sign, street light
    building, house, tower, bridge, fence, brick wall, door, window, stairs, tiles, curtains, mirror, picture frame
    kitchen, living room, bedroom, bathroom, office, restaurant, shop, market, stage, sports field
    table, dining table, desk, chair, couch, bed, bench, bookshelf, kitchen cabinets, lamp, pillow, blanket, rug
    toilet, sink, bathtub, refrigerator, oven, stove, TV, laptop, computer monitor, keyboard, cell phone, book
    plate, bowl, cup, bottle, vase, umbrella, suitcase, hat, helmet, glasses, sunglasses, suit, dress
    car, truck, bus, train, bicycle, motorcycle, boat, airplane, pizza, cake, sandwich, salad, bread
    portrait, landscape, overcast, black and white, aerial view""".replace("\n    ", ", ").split(", ")
)
