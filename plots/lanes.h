/* One request, lanes by banks. */
#pragma once

#include "plots/survey.h"

/* Draws `lanes`, a request of the site. */
Chart *lanes_chart(const Survey *survey, const SurveySite *site, const Lanes *lanes);
