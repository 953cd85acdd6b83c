"""English words by the part that they play in a question. The lists are model-written."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


NUMBERS = {"no": 0, "none": 0} | {
    word: value
    for value, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())  # noqa: SIM905
}
AUXILIARIES = word_set("is are was were am be been do does did has have had can could will would should may might must")
PREPOSITIONS = word_set(
    """about above across after against along alongside among around as at atop before behind below beneath beside
    besides between beyond by down during for from in inside into like near nearest next of off on onto opposite out
    outside over past than through to toward towards under underneath up upon with within without"""
)
FUNCTION_WORDS = (
    AUXILIARIES
    | PREPOSITIONS
    | word_set(
        """a again all also an and any anything anywhere because both but currently each either enough ever every
        exactly he her here him his how i if it its just me more most my no not now or our please really she so some
        something still that the their them there these they this those today together too us very we what when
        where whether which while who whom whose why yet you your isn aren doesn don t s"""
    )
)
# Verbs and adjectives that follow a subject, and do not end in -ing or -ed.
PREDICATES = word_set(
    """appear appears belong broken built carry carries come contain contains cost drawn eat eats eaten feel get go goes
    held hold holds kept live look looks made make mean need say says seem seems seen shown sit sits stand stands want
    wear wears worn written alive alone asleep awake close closer closest farthest furthest ready visible present"""
)
COLOURS = word_set("black white grey gray brown red orange yellow green blue purple pink beige golden gold silver")
# They describe a thing, and are left out when it is looked for: a model that sees the dog may not agree that it is big.
ADJECTIVES = COLOURS | word_set(
    """dark bright pale
    big bigger biggest large larger largest huge small smaller smallest little tiny tall taller tallest short shorter
    long old older oldest young younger youngest elderly new cute pretty beautiful poor fat thin round wooden
    first second third last other main same only whole nearest closest left right top bottom front back middle upper
    lower leftmost rightmost central two three four five six open empty full happy sad angry dirty clean wet dry ripe
    safe fresh real"""
)
ON_SCREENS = word_set(
    """app application arrow avatar badge banner bar bell box browser button cart checkbox column cursor desktop dialog
    display dropdown field file folder footer header icon key list logo menu notification option panel pointer popup
    program screen scrollbar sidebar slider switch tab taskbar thumbnail toggle toolbar website widget window"""
)
# Nouns that name nothing which could be missed in a picture: the picture itself, its parts and qualities, ideas,
# parts of the body, and whatever stands for any thing at all. Print is checked by the text reader.
ABSTRACT = word_set(
    """image picture photo photograph pic shot scene view frame screenshot snapshot drawing illustration artwork camera
    photographer viewer artist author user background foreground distance centre center middle left right top bottom
    side corner edge front back end rest part area region half row line spot place location position direction way
    surface space setting surroundings environment landscape scenery horizon ground floor wall ceiling air sky world
    room inside outside interior exterior city town country state continent planet earth home
    object thing item stuff one ones subject element feature detail content figure shape form pattern design texture
    material substance structure piece set group pair couple bunch lot kind type sort breed species brand make model
    variety category class style genre theme topic colour color shade tone hue size height width length depth weight
    age gender sex name number amount count total price cost value score speed temperature level rate percentage
    weather climate season time day night morning afternoon evening hour year month week date era period moment
    mood atmosphere vibe feeling emotion expression look appearance pose posture gesture attitude light lighting
    shadow reflection focus exposure contrast composition angle perspective quality resolution blur
    purpose point meaning message story idea reason cause effect result answer question problem issue matter difference
    relationship situation context event occasion celebration holiday action activity sport game match job work role
    use function plot joke humour humor danger risk chance condition status source origin history future past best
    worst most least same following above below first last next other fact truth law rule recipe ingredient task
    text word letter writing print title heading headline caption label language font sentence paragraph page
    document code link address error warning chart graph plot diagram axis legend trend data information
    meal dish food outfit clothing clothes team family crowd scale step method plan goal aim capital population
    head face eye hair hand arm leg foot feet mouth nose ear neck lap body skin fur tail paw finger teeth smile"""
)
