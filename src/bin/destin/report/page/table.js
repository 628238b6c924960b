// A table that keeps its order, its place and its focus when its rows change.

/**
 * @template Row
 * @typedef {[string, (row: Row) => Child | Child[], string?, ((row: Row) => number | string | null)?] | false} Column
 * a heading, a cell, its classes ("text" aligns it left), and what to sort by
 */

class Table {
  /** @param {{id?: (row: any) => any, choose?: (row: any) => void, order?: [string, number], kind?: string}} options */
  constructor({ id = (row) => row, choose, order = [], kind = "" } = {}) {
    Object.assign(this, { id, choose, order, lines: new Map(), head: html("tr"), body: html("tbody") });
    this.element = html("div", { class: `scroll ${kind}` }, html("table", {}, html("thead", {}, this.head), this.body));
  }

  /** @template Row @param {Row[]} rows @param {Column<Row>[]} columns @param {any} [chosen] the id of the row to mark */
  update(rows, columns, chosen) {
    this.again = () => this.update(rows, columns, chosen);
    const shown = columns.filter(Boolean);
    refill(this.head, shown.map((column) => this.heading(column)));
    const [by, direction] = [shown.find(([heading]) => heading === this.order[0])?.[3], this.order[1]];
    const compare = (one, other) => (typeof one === "string" ? one.localeCompare(other, "en", { numeric: true }) : one - other);
    const sorted = by ? rows.toSorted((one, other) => direction * compare(by(one) ?? -1e300, by(other) ?? -1e300)) : rows;
    this.lines = new Map(sorted.map((row) => [this.id(row), this.line(row, shown, chosen)]));
    const lines = [...this.lines.values()];
    for (const line of [...this.body.children]) if (!lines.includes(line)) line.remove();
    lines.forEach((line, at) => this.body.children[at] === line || this.body.insertBefore(line, this.body.children[at] ?? null));
    return this;
  }

  /** @param {Column<any>} column */
  heading([heading, , kind = "", by]) {
    if (!by) return html("th", { class: kind }, heading);
    const click = () => {
      // Words begin with the first, and numbers with the largest.
      this.order = [heading, this.order[0] === heading ? -this.order[1] : kind.includes("text") ? 1 : -1];
      this.again();
      this.head.querySelector("[aria-sort] button").focus();
    };
    const sort = this.order[0] === heading ? { "aria-sort": this.order[1] > 0 ? "ascending" : "descending" } : {};
    return html("th", { class: kind, ...sort }, html("button", { click }, heading));
  }

  /** @param {any} row @param {Column<any>[]} columns @param {any} chosen */
  line(row, columns, chosen) {
    const choose = () => this.choose(line.row);
    const keydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), choose());
    const line = this.lines.get(this.id(row)) ?? html("tr", this.choose ? { tabindex: 0, click: choose, keydown } : {});
    line.row = row;
    line.ariaCurrent = this.id(row) === chosen ? "true" : null;
    refill(line, columns.map(([heading, cell, kind = ""]) => html("td", { class: kind, "data-label": heading }, cell(row))));
    return line;
  }
}

/** A table that does not change. @template Row @param {Row[]} rows @param {Column<Row>[]} columns */
const table = (rows, columns) => new Table().update(rows, columns).element;
