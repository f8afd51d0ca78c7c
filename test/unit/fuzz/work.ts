let left = Number.POSITIVE_INFINITY;

/** Sets how much the counted functions may do from now on. A hang is caught by counting, since a clock is flaky. */
export function allowWork(units: number): void {
  left = units;
}

/** The module, with one function that throws once the allowed work is used up. */
export function counted<T>(module: T, name: keyof T, cost = (..._: unknown[]) => 1): T {
  return {
    ...module,
    [name]: (...args) => {
      left -= cost(...args);
      if (left < 0) throw new Error("too much work for an input of this length");
      return module[name](...args);
    },
  };
}
