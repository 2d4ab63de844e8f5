/** Steps for the forms that edit flows, workflows, metrics and dashboards. */

export function formSteps(app) {
  const option = (name) => app.page.getByRole("option").getByText(name, { exact: true });
  const closed = () => app.page.getByRole("listbox").waitFor({ state: "hidden" });
  return {
    group: (name) => app.page.getByRole("group", { name, exact: true }),
    region: (name) => app.page.getByRole("region", { name, exact: true }),
    tab: (name) => app.page.getByRole("tab", { name, exact: true }).click(),

    async pick(scope, label, name) {
      await scope.getByRole("combobox", { name: label, exact: true }).click();
      await option(name).click();
      await closed();
    },

    /** Turns each of these options of a multi-select on or off. */
    async toggle(scope, label, ...names) {
      await scope.getByRole("combobox", { name: label, exact: true }).click();
      for (const name of names) await option(name).click();
      await app.page.keyboard.press("Escape");
      await closed();
    },

    /** Replaces the text of a code editor. */
    async write(scope, label, text) {
      await scope.getByRole("textbox", { name: label, exact: true }).click();
      await app.page.keyboard.press("ControlOrMeta+a");
      await app.page.keyboard.insertText(text);
      await app.page.keyboard.press("Escape");
    },

    /** Drags with the pointer, to the middle of an element or by a distance. */
    async drag(from, to) {
      const middle = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });
      await from.hover();
      const start = middle(await from.boundingBox());
      const end = "x" in to ? { x: start.x + to.x, y: start.y + to.y } : middle(await to.boundingBox());
      await app.page.mouse.down();
      await app.page.mouse.move(end.x, end.y, { steps: 12 });
      await app.page.mouse.up();
    },
  };
}
