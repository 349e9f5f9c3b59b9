"""The papers that the methods come from."""

RCE_IFE = (
    "Kuzudisli C, Bakir-Gungor B, Qaqish B, Yousef M (2025). RCE-IFE: recursive cluster elimination with "
    "intra-cluster feature elimination. PeerJ Computer Science. doi:10.7717/peerj-cs.2528"
)
RECURSIVE_ABC = (
    "Lötsch J, Ultsch A (2023). Recursive computed ABC (cABC) analysis as a precise method for reducing machine "
    "learning based feature sets to their minimum informative size. Scientific Reports. doi:10.1038/s41598-023-32396-9"
)
COMPUTED_ABC = (
    "Ultsch A, Lötsch J (2015). Computed ABC analysis for rational selection of most informative variables in "
    "multivariate data. PLoS ONE 10(6): e0129767. doi:10.1371/journal.pone.0129767"
)
