/*
 * risk.h - how much harm a call can do.
 */
#pragma once

typedef enum {
	RISK_READ,       /* L0 */
	RISK_REVERSIBLE, /* L1 */
	RISK_OUTWARD,    /* L2: it reaches others */
	RISK_DANGEROUS,  /* L3 */
} Risk;
