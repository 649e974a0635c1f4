// Draws the API's reference with Swagger UI. A key that is typed in lasts until the tab is reloaded.
SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  validatorUrl: null, // Its default would send the address of the schema to swagger.io.
  deepLinking: true,
  tryItOutEnabled: true,
  displayRequestDuration: true,
});
