"""What a request may hold, and how many are taken at once. The API has limits of its own on schemas and sound."""

AT_ONCE = 8  # requests that are worked on together
MOST_REQUESTS = 32  # with those that wait; the next gets 429

MOST_BYTES = 64_000_000  # of a body. In base 64, that is 48 MB of pictures.
MOST_VALUES = 1_000_000  # in a body of JSON, where each takes many times its length in memory
SILENCE_S = 30  # in the middle of a body

MOST_MESSAGES = 1000
MOST_CHARACTERS = 200_000  # in all the messages
MOST_PICTURES = 32
MOST_PIXELS = 250_000_000  # in all the pictures, once the largest have been reduced

USUAL_TOKENS, MOST_TOKENS = 1024, 8192  # of an answer
SHORTEST_KEY = 16
