from .comparison import Study as Study
from .comparison import compare as compare
from .deployment.model import Model as Model
from .deployment.model import load as load
from .deployment.scoring import score as score
from .deployment.training import train as train
from .errors import InputError as InputError
from .models.bayes import NaiveBayesClassifier as NaiveBayesClassifier
from .models.hmm.categorical import CategoricalHMM as CategoricalHMM
from .models.hmm.counts import MultinomialHMM as MultinomialHMM
from .models.hmm.counts import PoissonHMM as PoissonHMM
from .models.hmm.fisher_hmm import FisherHMMClassifier as FisherHMMClassifier
from .models.hmm.gaussian import GaussianHMM as GaussianHMM
from .models.hmm.mixture import GMMHMM as GMMHMM
from .models.hmm.sequence_classifier import HMMClassifier as HMMClassifier
from .models.linear.additive import AdditiveClassifier as AdditiveClassifier
from .models.linear.cox import CoxModel as CoxModel
from .models.linear.logistic import LogisticClassifier as LogisticClassifier
from .models.linear.risk_score import RiskScoreClassifier as RiskScoreClassifier
from .models.neighbors import KNNClassifier as KNNClassifier
from .models.networks.neutrosophic import (
    NeutrosophicRoughNetClassifier as NeutrosophicRoughNetClassifier,
)
from .models.networks.perceptron import MLPClassifier as MLPClassifier
from .models.networks.rough import RoughNetClassifier as RoughNetClassifier
from .models.rules.decision_table import DecisionTableClassifier as DecisionTableClassifier
from .models.rules.soft_set import SoftSetClassifier as SoftSetClassifier
from .models.svm import SVMClassifier as SVMClassifier
from .models.swarm import minimize_pso as minimize_pso
from .models.trees.boosting import GradientBoostingClassifier as GradientBoostingClassifier
from .models.trees.decision_tree import DecisionTreeClassifier as DecisionTreeClassifier
from .models.trees.forest import RandomForestClassifier as RandomForestClassifier
from .papers.reproduction import reproduce as reproduce
from .runtime import info as info
from .runtime import progress as progress
from .selection.consensus import ConsensusSelector as ConsensusSelector
from .selection.fisher import FisherSelector as FisherSelector
from .selection.pso_search import PSOSearchCV as PSOSearchCV
from .selection.weights import feature_weights as feature_weights
from .tables.audit.inspection import inspect as inspect
from .tables.reading import read_table as read_table

__version__: str
