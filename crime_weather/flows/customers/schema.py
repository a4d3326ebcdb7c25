"""An order line, a customer, and a customer's history."""

from datetime import datetime

from crime_weather import BIGINT, BOOLEAN, DATE, TEXT, TIMESTAMP, column, table

STILL_VALID = datetime(9999, 12, 31)

ATTRIBUTES = {
    "FirstName": column(TEXT, "The first name.", expected=True, verbatim=True),
    "LastName": column(TEXT, "The last name.", expected=True, verbatim=True),
    "DateOfBirth": column(DATE, "The date of birth.", expected=True),
    "HomeAddressLine1": column(TEXT, "The first line of the address.", expected=True, length=400),
    "City": column(TEXT, "The city.", expected=True),
    "PostCode": column(TEXT, "The post code, with its leading zeros.", expected=True, length=50),
}
_SOURCE_ID = column(TEXT, "The CustomerID in the orders.", required=True)
_HIGHEST_LINE = column(BIGINT, "The highest OrderLineID seen for the customer.", required=True)

ORDERS = table(
    "orders",
    "One row for each order line.",
    {
        "OrderLineID": column(BIGINT, "A later line has a higher one.", required=True),
        "CustomerID": column(TEXT, "The customer.", required=True),
        **ATTRIBUTES,
    },
)

CUSTOMERS = table(
    "customers",
    "Each customer in the orders, as on the latest line.",
    {"SourceID": _SOURCE_ID, **ATTRIBUTES, "OrderLineID": _HIGHEST_LINE},
    key=["SourceID"],
    issues_table="CustomerIssues",
)

DIM_CUSTOMER = table(
    "DimCustomer",
    "One row for each version of each customer.",
    {
        "CustomerKey": column(BIGINT, "The row's key. It is never used again.", required=True),
        "SourceID": _SOURCE_ID,
        **ATTRIBUTES,
        "ValidFrom": column(TIMESTAMP, "When this version was loaded, in UTC.", required=True),
        "ValidTo": column(TIMESTAMP, "When the next one was, or 9999-12-31.", required=True),
        "IsValid": column(BOOLEAN, "Whether this is the current version.", required=True),
        "CreatedDate": column(TIMESTAMP, "When the row was added, in UTC.", required=True),
        "ModifiedDate": column(TIMESTAMP, "When it was added or closed, in UTC.", required=True),
    },
    indexes=("CustomerKey", "SourceID"),
)

ORDER_LINES = table(
    "DimCustomerOrderLines",
    "One row for each customer, so that older orders loaded again record no change.",
    {
        "SourceID": _SOURCE_ID,
        "OrderLineID": _HIGHEST_LINE,
        "CustomerKey": column(BIGINT, "The last key given to the customer, if this job gave it."),
    },
    key=["SourceID"],
)
