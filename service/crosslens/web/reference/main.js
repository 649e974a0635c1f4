// Draws the API's reference with Swagger UI. A key that is typed in lasts until the tab is reloaded.

/** Returns the schema of a form's field or of a parameter, which is left out and never null. */
function withoutNull({ anyOf, ...schema }) {
  const options = anyOf?.filter((option) => option.type !== "null");
  return { ...options?.[0], ...schema };
}

/** Swagger UI fills every field of a form with a made-up value. This leaves only the example's. */
function prefill(form, schemas) {
  const schema = schemas[form.schema.$ref.split("/").pop()];
  const example = Object.values(form.examples ?? {})[0]?.value ?? {};
  const fields = Object.entries(schema.properties).map(([name, declared]) => {
    const field = withoutNull(declared);
    const value = example[name];
    const notes = [field.description];
    if ("default" in field && field.type !== "array") notes.push(`The default is \`${field.default}\`.`);
    if (!field.type || (field.type === "array" && field.items.type !== "string")) {
      const description = [...notes, "Give it as JSON."].join(" ");
      return [name, { type: "string", description, examples: [JSON.stringify(value) ?? ""] }];
    }
    const empty = field.type === "array" ? [] : "";
    return [name, { ...field, description: notes.join(" "), examples: [value ?? empty] }];
  });
  // What the example sets comes first, after the file.
  const rank = ([name, field]) => (field.format === "binary" ? 0 : name in example ? 1 : 2);
  fields.sort((first, second) => rank(first) - rank(second));
  form.schema = { ...schema, properties: Object.fromEntries(fields) };
  // A list is sent as a repeated field, and not joined by commas.
  const lists = fields.filter(([, field]) => field.type === "array");
  form.encoding = Object.fromEntries(lists.map(([name]) => [name, { style: "form", explode: true }]));
}

/** Swagger UI parses whatever is typed into a form as JSON. Quoting it sends it as it was typed. */
function asTyped(send) {
  return (request) => {
    if (request.requestContentType !== "multipart/form-data") return send(request);
    const quote = ([name, value]) => [name, typeof value === "string" ? JSON.stringify(value) : value];
    const requestBody = Object.fromEntries(Object.entries(request.requestBody ?? {}).map(quote));
    return send({ ...request, requestBody });
  };
}

function tidy(operation, schemas) {
  const form = operation.requestBody?.content["multipart/form-data"];
  if (form) prefill(form, schemas);
  for (const parameter of operation.parameters ?? []) parameter.schema = withoutNull(parameter.schema);
  // Every error has the same body, which the introduction describes.
  for (const [status, response] of Object.entries(operation.responses)) {
    if (status >= 400) delete response.content;
  }
}

const spec = await (await fetch("openapi.json")).json();
for (const operation of Object.values(spec.paths).flatMap(Object.values)) {
  tidy(operation, spec.components.schemas);
}

SwaggerUIBundle({
  spec,
  dom_id: "#reference",
  validatorUrl: null, // By default, it would ask swagger.io to check the schema.
  deepLinking: true,
  tryItOutEnabled: true,
  displayRequestDuration: true,
  plugins: [
    ({ fn }) => ({
      fn: { execute: asTyped(fn.execute), buildRequest: asTyped(fn.buildRequest) },
      // Without the box "Send empty value", which starts ticked, an empty field isn't sent.
      components: { ParameterIncludeEmpty: () => null },
    }),
  ],
});
