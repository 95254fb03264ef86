/** Adds to a list that is made on first use. An empty array that is pushed to would take room for seventeen items. */
export function pushed<Item>(list: Item[] | undefined, item: Item): Item[] {
  if (!list) return [item];
  list.push(item);
  return list;
}
