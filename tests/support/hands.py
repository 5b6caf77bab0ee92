"""Three ways to work the setup page: by mouse, by touch, and by keyboard alone."""

import numpy as np

# Where a spot is on the screen, read off the axes' numbers as a person would.
PIXEL = """(spot) => {
  document.querySelector("#frame").scrollIntoView({block: "nearest"});
  const sheet = document.querySelector("#sheet").getBoundingClientRect();
  const axes = [["text:not(.y)", "x", sheet.left], ["text.y", "y", sheet.top]];
  return axes.map(([labels, name, start], axis) => {
    const [[m0, px0], [m1, px1]] = [...document.querySelectorAll(`.axes ${labels}`)]
      .map((label) => [parseFloat(label.textContent), Number(label.getAttribute(name))]);
    return start + px0 + ((spot[axis] - m0) * (px1 - px0)) / (m1 - m0);
  });
}"""
# The key that leads towards an element, or null once it has the focus.
TOWARDS = """(element) => {
  if (document.activeElement === element) return null;
  return element.compareDocumentPosition(document.activeElement) & 2 ? "Tab" : "Shift+Tab";
}"""


class Mouse:
    def __init__(self, page):
        self.page = page

    def use(self, element):
        element.click()

    def press(self, name, role="button"):
        self.use(self.page.get_by_role(role, name=name).first)

    def fill(self, label, text):
        self.page.get_by_label(label, exact=True).fill(str(text))

    def choose(self, label, option):
        self.page.get_by_label(label).select_option(label=option)

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.use(self.page.get_by_text("Choose a picture"))
        chooser.value.set_files(path)

    def pixel(self, spot_m):
        return np.array(self.page.evaluate(PIXEL, list(spot_m)))

    def draw(self, *spots_m):
        for spot_m in spots_m:
            self.page.mouse.click(*self.pixel(spot_m))

    def drag(self, from_px, to_px):
        self.page.mouse.move(*from_px)
        self.page.mouse.down()
        self.page.mouse.move(*to_px, steps=3)
        self.page.mouse.up()


class Finger(Mouse):
    def use(self, element):
        element.tap()

    def draw(self, *spots_m):
        for spot_m in spots_m:
            self.page.touchscreen.tap(*self.pixel(spot_m))

    def stroke(self, *fingers):
        """Each finger goes from one pixel to another."""
        session = self.page.context.new_cdp_session(self.page)
        for share in np.linspace(0, 1, 5):
            spots = [start + share * (end - start) for start, end in fingers]
            points = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(spots)]
            kind = "touchMove" if share else "touchStart"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def drag(self, from_px, to_px):
        self.stroke((from_px, to_px))


class Keyboard(Mouse):
    """Reaches everything by Tab, and fails if the focus was ever dropped."""

    started = False

    def reach(self, element):
        assert not self.started or self.page.evaluate("document.activeElement !== document.body")
        self.started, handle = True, element.element_handle()
        for _ in range(100):
            if not (key := handle.evaluate(TOWARDS)):
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"Tab does not reach {element}")

    def use(self, element):
        self.reach(element)
        self.page.keyboard.press("Enter")

    def fill(self, label, text):
        self.reach(self.page.get_by_label(label, exact=True).first)
        self.page.keyboard.press("Control+A")
        self.page.keyboard.insert_text(str(text))

    def choose(self, label, option):
        self.reach(self.page.get_by_label(label))
        self.page.keyboard.type(option[0])

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.use(self.page.get_by_label("Choose a picture"))
        chooser.value.set_files(path)

    def draw(self, *spots_m):
        for x_m, y_m in spots_m:
            self.fill("x (m)", x_m)
            self.page.keyboard.press("Tab")
            self.page.keyboard.insert_text(str(y_m))
            self.page.keyboard.press("Enter")
