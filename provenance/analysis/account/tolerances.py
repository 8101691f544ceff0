"""How far an estimate may be off before the account believes something else.

Without a tokenizer, a position in a prompt is estimated from bytes. All of these were fitted to the simulator, with two
tokenizers, and none to a provider.
"""

ROUNDING = 256  # tokens that any cache may leave unread, and that are not worth a finding
TEMPLATE = 16  # tokens with which a chat template ends a prompt, and which the next one need not have
HALF_A_TOKEN = 0.5  # for comparing positions, which are fractions

# A position's error is worst in the tools and system prompt, where providers add text that we cannot see.
HEAD_ERROR, HISTORY_ERROR = 0.6, 0.15
LEAST_ERROR = 512  # tokens
# Those are the worst cases. A position is usually within these multiples of its estimate.
USUALLY_ABOVE, USUALLY_BELOW = 0.65, 1.25
CLOSE_BELOW, CLOSE_TOKENS = 1.1, 64  # and more often than not, within this
SAME_PLACE = 1.02  # two estimates of one position, from the same counts

WEIGHT_ERROR = 0.3  # of a count that is taken from weights
SPLIT_ERROR = 0.2  # of the smaller part, when a count is split in two by weight
READ_ERROR = 0.25  # of a read, when it is held against an estimate of what could be read

# Tokens for a unit of weight. Plain English has about the least. A script that the tokenizer does not know has a token
# for each byte, so one part of a prompt can be five times as dense as another.
LOWEST_RATE, HIGHEST_RATE = 0.16, 1.0
