"""Parameters of the tracker. Lengths marked `sizes` are multiples of the box's longer side.

Evidence is in nats: the natural logarithm of the odds that a detection and a track are the same object.
"""

from dataclasses import dataclass, field

from hmp_ros.config.schema import parameter
from hmp_ros.errors import InputError

HOSTS = ("likelihood", "botsort", "ocsort")
MAX_PROTOTYPES = 8
NEUTRAL_EVIDENCE = -3.4  # the association.min_evidence at which the fitted odds stand as they are
SHARE = (0.0, 1.0)
DISTANCE = (0.0, 2.0)
NATS = (0.0, 50.0)


@dataclass(frozen=True)
class LifeCycleConfig:
    min_score: float = parameter(0.1, "Detections below this score are ignored.", SHARE)
    high_score: float = parameter(
        0.5, "A box below this share of the detector's usual score continues a track, but starts none.", SHARE
    )
    start_score: float = parameter(0.2, "Least score that starts a track. Above it, the fitted model decides.", SHARE)
    max_start_overlap: float = parameter(
        0.75, "No track starts on a box that overlaps a tracked one more (IoU).", SHARE
    )
    confirm_s: float = parameter(
        0.01, "Least time to an ID. Weak and crowded boxes take longer.", (0.0, 10.0), unit="s"
    )
    max_hidden_s: float = parameter(1.5, "How long a hidden track is reported as predicted.", (0.0, 60.0), unit="s")
    min_certainty: float = parameter(0.5, "A match less probable than this is not published in that frame.", SHARE)


@dataclass(frozen=True)
class MotionConfig:
    adapt: bool = parameter(True, "Learn the detector's noise and the scene's agility while tracking.")
    box_noise: float = parameter(
        0.045, "Error of a box with the usual score, before adapting.", (0.001, 0.5), unit="sizes"
    )
    wander: float = parameter(0.093, "Unsteady motion in a second, before adapting.", (0.001, 5.0), unit="sizes")
    speed: float = parameter(0.5, "Typical sideways speed, before adapting.", (0.01, 50.0), unit="sizes/s")
    steadiness_s: float = parameter(11.0, "How long an object keeps its velocity.", (0.1, 100.0), unit="s")


@dataclass(frozen=True)
class AssociationConfig:
    host: str = parameter("likelihood", "Scores pairs by evidence, or as a host of the HMP paper.", choices=HOSTS)
    min_evidence: float = parameter(
        NEUTRAL_EVIDENCE, "Raise it to start new tracks rather than risk a match.", (-50.0, 50.0), unit="nats"
    )
    weights: str = parameter("", "A file of weights from `hmp tune --refit`. Empty: the shipped ones.")
    frozen: bool = parameter(True, "Keep the short queue out of Stage 1.")
    advantage_margin: float = parameter(
        0.05, "Stage 2: least lead of the short queue over the long memory.", (-2.0, 2.0)
    )
    ambiguity_gap: float = parameter(0.08, "Stage 2: least lead of the best detection over the second.", DISTANCE)


@dataclass(frozen=True)
class AppearanceConfig:
    calibrate: bool = parameter(True, "Put HMP's thresholds on this embedder's scale of distances.")
    refresh_s: float = parameter(0.2, "Time between embeddings of a track that is not in doubt.", (0.0, 10.0), unit="s")
    max_occlusion: float = parameter(0.7, "A crop with a larger share covered stays out of memory.", SHARE)
    max_doubt: float = parameter(2.5, "Evidence against its ID at which a track lets go; 0: never.", NATS, unit="nats")


@dataclass(frozen=True)
class MemoryConfig:
    max_prototypes: int = parameter(3, "Long-term prototypes for each identity (M).", (1, MAX_PROTOTYPES))
    queue_length: int = parameter(6, "Entries in the short queue (S); 0 turns Stage 2 off.", (0, 16))
    queue_window_s: float = parameter(1.0, "The short queue is cleared after this long unseen.", (0.0, 60.0), unit="s")
    max_step: float = parameter(0.05, "Largest step of a prototype toward an observation.", SHARE)
    weigh_support: bool = parameter(True, "Young prototypes average their crops, the clearest most, and count less.")
    spawn_distance: float = parameter(0.2, "A reliable observation farther than this starts a prototype.", DISTANCE)
    merge_distance: float = parameter(0.08, "Prototypes nearer than this merge.", DISTANCE)
    support_weight: float = parameter(1.0, "Eviction: worth of a prototype's accumulated support.", (0.0, 10.0))
    frequency_weight: float = parameter(0.5, "Eviction: worth of its recent matches.", (0.0, 10.0))
    idle_weight: float = parameter(0.3, "Eviction: cost of its time unused.", (0.0, 10.0))


@dataclass(frozen=True)
class ReliabilityConfig:
    enabled: bool = parameter(True, "Let the reliability score control memory. Off: every match is written.")
    long_threshold: float = parameter(0.75, "Least reliability to write the long memory.", SHARE)
    short_threshold: float = parameter(0.25, "Least reliability to enter the short queue.", SHARE)
    appearance_midpoint: float = parameter(0.3, "Distance at which appearance is half reliable.", DISTANCE)
    appearance_width: float = parameter(0.05, "Softness of that step.", (0.001, 2.0))
    motion_midpoint: float = parameter(
        9.49, "Squared Mahalanobis distance at which motion is half reliable.", (0.0, 1000.0)
    )
    motion_width: float = parameter(2.0, "Softness of that step.", (0.001, 1000.0))
    appearance_weight: float = parameter(0.5, "Weight of appearance. The three weights are scaled to sum to 1.", SHARE)
    motion_weight: float = parameter(0.3, "Weight of motion.", SHARE)
    score_weight: float = parameter(0.2, "Weight of the detection's score.", SHARE)

    def __post_init__(self) -> None:
        if not (self.appearance_weight or self.motion_weight or self.score_weight):
            raise InputError("One of reliability.appearance_weight, motion_weight and score_weight must be above 0")


@dataclass(frozen=True)
class RevivalConfig:
    memory_s: float = parameter(120.0, "How long a lost identity can be revived; 0: never.", (0.0, 86400.0), unit="s")
    max_identities: int = parameter(500, "Most lost identities kept; the longest lost go first.", (0, 10000))
    min_confidence: float = parameter(0.8, "Least probability, against rivals and a stranger, to revive.", (0.5, 1.0))
    max_wait_s: float = parameter(
        0.5, "Longest that a look-alike waits for evidence before a new ID.", (0.0, 10.0), unit="s"
    )


@dataclass(frozen=True)
class TceiConfig:
    enabled: bool = parameter(False, "Calibrate match probabilities from transient memory and experience (TCEI).")
    confident_entries: int = parameter(3, "Confident entries for each identity.", (0, 16))
    uncertain_entries: int = parameter(2, "Uncertain entries for each identity.", (0, 16))
    cue_threshold: float = parameter(0.03, "An uncertain entry warns against IDs more probable than this.", SHARE)
    uncertain_entropy: float = parameter(0.2, "Entropy of the ideal uncertain entry.", (0.0, 5.0), unit="nats")
    weight: float = parameter(2.0, "Evidence that a whole unit of calibrated probability adds.", NATS, unit="nats")


@dataclass(frozen=True)
class TrackingSections:
    tracker: LifeCycleConfig = field(default_factory=LifeCycleConfig)
    motion: MotionConfig = field(default_factory=MotionConfig)
    association: AssociationConfig = field(default_factory=AssociationConfig)
    appearance: AppearanceConfig = field(default_factory=AppearanceConfig)
    memory: MemoryConfig = field(default_factory=MemoryConfig)
    reliability: ReliabilityConfig = field(default_factory=ReliabilityConfig)
    revival: RevivalConfig = field(default_factory=RevivalConfig)
    tcei: TceiConfig = field(default_factory=TceiConfig)

    def __post_init__(self) -> None:
        if self.tcei.enabled and self.association.host != "likelihood":
            raise InputError("tcei.enabled needs association.host likelihood, the host that gives probabilities")
