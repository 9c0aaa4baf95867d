from hitl_tui.conventions.base import Convention, Resume


class SignOff(Convention):
    """For `interrupt({"sign_off": "the Q3 budget"})`."""

    @classmethod
    def fits(cls, value, schema):
        return isinstance(value, dict) and "sign_off" in value

    def summary(self):
        return f"Sign off {self.value['sign_off']}"

    def approve(self):
        return Resume({"signed": True})

    def reject(self, message):
        return Resume({"signed": False, "why": message})
