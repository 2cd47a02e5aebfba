"""The lifecycle node: configure loads the models, activate subscribes."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from hmp_ros.config.rig import RigConfig
from hmp_ros.config.text import NODE_NAME
from hmp_ros.errors import InputError
from hmp_ros.node.health.diagnostics import Diagnostics
from hmp_ros.node.health.problems import describe, log_traceback
from hmp_ros.node.rig import Rig
from hmp_ros.node.settings.live import LiveSettings
from hmp_ros.node.settings.parameters import ParameterMirror, owned_by_ros, plain_values, starting_values
from hmp_ros.tracking import IdSource

TICK_S = 0.2
_log = logging.getLogger(__name__)


class TrackerNode(LifecycleNode):  # type: ignore[misc]
    """Spin it on a single-threaded executor."""

    def __init__(self) -> None:
        super().__init__(NODE_NAME)
        config = RigConfig().updated(starting_values(self))
        self._mirror = ParameterMirror(self, config)
        loaded = self.create_guard_condition(self._on_models_loaded)
        self._settings = LiveSettings(config, loaded.trigger, lambda: self._rig.image_sizes if self._rig else {})
        # These two outlive cleanup, so that no ID comes twice under one run ID.
        self._id_source, self._run_id = IdSource(config.common.first_id), uuid4()
        self._rig: Rig | None = None
        self._starting = False
        self._diagnostics = Diagnostics(self, self._settings, self._run_id)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still or jump back
        self.create_timer(TICK_S, lambda: self._rig.tick() if self._rig else None, clock=steady)
        self.create_timer(
            config.common.diagnostics.period_s, lambda: self._diagnostics.publish(self._rig), clock=steady
        )
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(self._change_state, service.callback)

    def start(self) -> None:
        """With `autostart`, loads the models in the background and then activates."""
        if self._settings.wanted.common.autostart:
            self._starting = True
            self._settings.start_load()

    def close(self) -> None:
        self._release()
        self.destroy_node()

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> SetParametersResult:
        """rclpy's parameter services all end here. A callback could not accept `1` for `1.0`, nor a camera's own."""
        try:
            self._settings.change(plain_values(parameter_list))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._apply_settings()
        if theirs := [parameter for parameter in parameter_list if owned_by_ros(parameter)]:
            return super().set_parameters_atomically(theirs)
        return SetParametersResult(successful=True)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            models = self._settings.load_now()
            self._rig = Rig(self, self._settings.running, models, self._id_source, self._run_id)
        except Exception as error:  # rclpy would swallow it without a word
            log_traceback(error)
            _log.error("%s", describe(error))
            self._settings.unload()
            return TransitionCallbackReturn.FAILURE
        self._log_models()
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._rig
        self._rig.activate()
        _log.info("Tracking %s", ", ".join(self._settings.running.for_models.detector.classes))
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._rig
        self._rig.deactivate()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._release()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _change_state(self, change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
        try:
            if self._starting:
                _log.warning("The node is starting by itself. Set autostart to false for a lifecycle manager")
            else:
                return change(request, response)
        except RuntimeError as error:  # rclpy lets a transition that the state does not allow end the process
            _log.warning("Refused a lifecycle transition: %s", describe(error))
        response.success = False
        return response

    def _on_models_loaded(self) -> None:
        before = self._settings.models
        self._settings.finish_load()
        self._apply_settings()
        if self._settings.models is before:
            return
        if not self._starting:
            self._log_models()
            return
        self._starting = False
        if any(step() != TransitionCallbackReturn.SUCCESS for step in (self.trigger_configure, self.trigger_activate)):
            raise InputError("The node could not start")

    def _apply_settings(self) -> None:
        self._mirror.show(self._settings.wanted)
        if self._rig and self._settings.models:
            self._rig.configure(self._settings.running, self._settings.models)

    def _log_models(self) -> None:
        if models := self._settings.models:
            _log.info("Detector: %(detector)s. Embedder: %(embedder)s", models.descriptions)

    def _release(self) -> None:
        if self._rig:
            self._rig.destroy()
        self._rig = None
        self._settings.unload()
