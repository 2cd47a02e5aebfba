# Something that happened to an identity.

uint8 STARTED=0
uint8 LOST=1     # not shown for tracker.max_hidden_s
uint8 REVIVED=2  # shown again after it was lost
uint8 MERGED=3   # it proved to be an older identity: `id` is over, and `into_id` goes on
uint8 ENDED=4    # forgotten: this ID never comes back

uint8 kind
int64 id
int64 into_id       # -1 unless MERGED
float64 confidence  # 0 to 1 for REVIVED and MERGED, else NaN
