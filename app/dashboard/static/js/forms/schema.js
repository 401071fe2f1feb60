// Reading JSON schemas.

/** A schema with its `$ref` followed, and with the alternative of null taken away. */
export function resolve(schema, root) {
  const { $ref, anyOf, oneOf, ...own } = schema;
  if ($ref)
    return {
      ...resolve(
        $ref
          .split("/")
          .slice(1)
          .reduce((node, step) => node[step], root),
        root,
      ),
      ...own,
    };
  if (!anyOf && !oneOf) return own;
  const members = (anyOf ?? oneOf).filter(({ type }) => type !== "null").map((member) => resolve(member, root));
  return members.length === 1 ? { ...members[0], ...own } : { ...own, members: members.flatMap(membersOf) };
}

export const membersOf = (schema) => schema.members ?? [schema];

/** The values that it lists by name. */
export function namedValues(schema) {
  return membersOf(schema).flatMap(
    (member) => member.enum ?? ("const" in member ? [member.const] : member.type === "boolean" ? [true, false] : []),
  );
}

export const isChoice = (schema) => membersOf(schema).every((member) => namedValues(member).length);
export const allows = (schema, ...types) => membersOf(schema).some((member) => types.includes(member.type));
export const isScalar = (schema) =>
  membersOf(schema).every(({ type }) => type && type !== "array" && type !== "object");
export const isFile = (schema) => schema.format === "binary" || "contentMediaType" in schema;
export const same = (one, other) => JSON.stringify(one ?? null) === JSON.stringify(other ?? null);
