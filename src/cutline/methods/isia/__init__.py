"""ISIA (Liang et al. 2017): its method, its LSTMs and their training."""

from cutline.methods.isia.method import IsiaSettings, isia
from cutline.methods.isia.model import Isia
from cutline.methods.postprocess import each_picture
from cutline.methods.registry import Method, register

register(Method("isia", each_picture(isia), settings=IsiaSettings, requires=Isia.PART))
