"""Times families of the Quantitative Verification Benchmark Set beside Storm's sound mode.

Each time is that of one core from the file to the answer. It needs `pip install stormpy`, and the
`benchmarks` folder of the set.
"""

import sys
from pathlib import Path

from timing import (
    Statemill,
    absolute_path,
    argument_parser,
    print_header,
    print_row,
    require_agreement,
    timed,
)

# A file, its constants and a property. Most are the largest of their families, or take Storm up
# to three minutes. All fit in 16 GB.
INSTANCES = [
    ("dtmc/brp/brp.prism", "N=64,MAX=5", "P=? [ F s=5 ]"),
    ("dtmc/coupon/coupon.9-4.jani", "B=5", "exp_draws"),
    ("dtmc/crowds/crowds.prism", "TotalRuns=6,CrowdSize=20", "P=? [ F observe0>1 ]"),
    ("dtmc/egl/egl.prism", "N=5,L=8", 'P=? [ F !"knowA" & "knowB" ]'),
    ("dtmc/haddad-monmege/haddad-monmege.jani", "N=20,p=0.7", "target"),
    ("dtmc/herman/herman.17.prism", "", 'filter(max, R=? [ F "stable" ], "init")'),
    ("dtmc/leader_sync/leader_sync.5-4.prism", "", 'R{"num_rounds"}=? [ F "elected" ]'),
    ("dtmc/nand/nand.prism", "N=60,K=4", "P=? [ F s=4 & z/N<0.1 ]"),
    (
        "dtmc/oscillators/oscillators.8-8-0.1-1.prism",
        "mu=0.1,lambda=1.0",
        'R{"time_to_synch"}=? [ F order_parameter>=lambda ]',
    ),
    ("ctmc/cluster/cluster.prism", "N=128", 'S=? [ "premium" ]'),
    ("ctmc/cluster/cluster.prism", "N=512", 'R{"percent_op"}=? [ I=20 ]'),
    ("ctmc/embedded/embedded.prism", "MAX_COUNT=8", 'R{"up"}=? [ F "down" ]'),
    ("ctmc/fms/fms.prism", "n=6", 'R{"productivity"}=? [ S ]'),
    ("ctmc/kanban/kanban.prism", "t=4", 'R{"throughput"}=? [ S ]'),
    ("ctmc/kanban/kanban.prism", "t=5", 'R{"throughput"}=? [ S ]'),
    ("ctmc/majority/majority.prism", "", "P=? [ F<=2100 EE>40 & CC<20 ]"),
    ("ctmc/mapk_cascade/mapk_cascade.prism", "N=7", 'R{"time"}=? [ F kpp=N ]'),
    ("ctmc/philosophers/philosophers.16.jani", "TIME_BOUND=1", "MinExpTimeDeadlock"),
    ("ctmc/polling/polling.19.prism", "", "P=? [ !(s=2 & a=1) U s=1 & a=1 ]"),
    ("ctmc/speed-ind/speed-ind.prism", "", "P=? [ F<=2100 S2>80 & S3<20 ]"),
    ("ctmc/tandem/tandem.prism", "c=255", 'R{"customers"}=? [ S ]'),
    ("ctmc/tandem/tandem.prism", "c=2047", 'R{"customers"}=? [ I=0.2 ]'),
    ("ctmc/toggle-switch/toggle-switch.prism", "", "P=? [ F<=2100 TetR>40 & LacI<20 ]"),
    ("mdp/consensus/consensus.6.prism", "K=2", 'R{"steps"}max=? [ F "finished" ]'),
    ("mdp/csma/csma.3-4.prism", "", 'R{"time"}min=? [ F "all_delivered" ]'),
    (
        "mdp/resource-gathering/resource-gathering.jani",
        "B=1300,GOLD_TO_COLLECT=100,GEM_TO_COLLECT=100",
        "expgold",
    ),
    ("mdp/wlan/wlan.4.prism", "COL=0", 'R{"time"}min=? [ F s1=12 & s2=12 ]'),
]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("benchmarks", type=absolute_path, help="the folder of the models")
    parser.add_argument("--only", default="", help="run the rows whose file has this")
    options = parser.parse_args()
    statemill = Statemill(options.statemill, "--device cpu --threads 1")
    storm = Path(__file__).with_name("with_storm.py")
    print_header("Model", "States", "Storm's seconds", "Ours", "Speed-up", "Our MB, and its")
    for file, constants, query in INSTANCES:
        if options.only not in file:
            continue
        model = options.benchmarks / file
        theirs = timed(sys.executable, storm, model, constants, query)
        seconds, value = map(float, theirs.output.splitlines()[-1].split())
        flags = [f"--const={constants}"] if constants else []
        ours = statemill("markov check", model, *flags, "--property", query)
        require_agreement(file, value, ours.answer["value"], 1e-5)
        memory = f"{ours.megabytes:.0f}, {theirs.megabytes:.0f}"
        title, ratio = f"{model.stem} {constants}", seconds / ours.core_seconds
        print_row(title, ours.answer["states"], seconds, ours.core_seconds, ratio, memory)


if __name__ == "__main__":
    main()
